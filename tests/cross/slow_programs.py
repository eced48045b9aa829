"""Debian's own programs under the translator, and other kinds of machine. Only `make test-cross-long` runs these."""

import functools

import pytest
from guest import Job, on_each_target, run_jobs
from harness import PROGRAMS
from test_count_answers import spin

COUNT = ["sear", "count", "--engine", "translator", "-o", "count.sear"]
PERL = r"""my %seen; $seen{"k" . $_ % 503} += length sprintf "%x", $_ * 31 for 1 .. 5000;
local $SIG{ALRM} = sub { die "rang\n" }; eval { alarm 1; sleep 9 }; print $@, map("$_ $seen{$_}\n", sort keys %seen);
fork or exit 4; wait; exit $? >> 8"""
PYTHON = """
import re, threading
results = []
threads = [threading.Thread(target=lambda: results.append(sum(len(re.sub("1+", "", str(n ** 9))) for n in range(2000)))) for _ in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(results, 2 ** 0.5)
raise SystemExit(5)
"""
# The status, and the command. Small blocks give both threads of xz some work.
REAL = {"perl": (4, ["perl", "-e", PERL]), "python3": (5, ["python3", "-c", PYTHON]),
        "xz": (0, ["xz", "-T2", "-1", "--block-size=64KiB", "-c", "/usr/bin/sear-translator"]),
        "gcc": (0, ["gcc", "-O2", "-S", "-o", "-", "timers.c"])}
REPEATED = ["--hermetic", "perl", "-e", 'my %seen = map { $_ => rand } 1 .. 300; print join(" ", keys %seen), time']
# QEMU 7.2 sometimes hangs with two RISC-V CPUs that really run side by side.
CPUS = {"aarch64": 2, "riscv64": 1}
OTHER_KERNELS = {"aarch64": "16k", "riscv64": "sv39"}


@pytest.fixture(scope="module")
def outcomes(shared_folder):
    files = [PROGRAMS / "translated" / "timers.c"]
    jobs = {name: Job([*COUNT, "--", *command], files=files, seconds=900) for name, (_, command) in REAL.items()}
    jobs |= {f"native_{name}": Job(command, files=files) for name, (_, command) in REAL.items()}
    jobs |= {f"repeat{number}": Job([*COUNT, *REPEATED], seconds=900) for number in range(20)}
    jobs["contention"] = Job([*COUNT, "sear-self-test"], seconds=900)
    # In real time, so that nothing repeats by accident.
    return functools.cache(lambda target: run_jobs(target, shared_folder, {}, jobs, packages=list(REAL), cpus=CPUS[target], icount=False))


def translated(sear, outcome, status=0):
    assert outcome.status == status, outcome.text("stderr")
    report = sear.report(outcome.folder / "count.sear")
    assert report["run"]["engine"] == "translator" and not report["incomplete"]
    return report


@on_each_target
@pytest.mark.parametrize("name", REAL)
def test_the_output_and_status_are_those_of_a_native_run(sear, outcomes, target, name):
    counted, native = outcomes(target)[name], outcomes(target)[f"native_{name}"]
    assert native.status == REAL[name][0], native.text("stderr")
    assert not translated(sear, counted, native.status).says("matched no call")
    assert (counted.folder / "stdout").read_bytes() == (native.folder / "stdout").read_bytes() != b""


@on_each_target
def test_twenty_counts_give_one_total(sear, outcomes, target):
    runs = [outcomes(target)[f"repeat{number}"] for number in range(20)]
    assert len({(translated(sear, run)["total"], run.text("stdout")) for run in runs}) == 1


@on_each_target
def test_threads_that_contend_for_an_atomic(sear, outcomes, target):
    outcome = outcomes(target)["contention"]
    assert translated(sear, outcome).row("add_atomically")["self"] == int(outcome.text("stdout"))


@on_each_target
def test_larger_pages_and_fewer_address_bits(sear, shared_folder, target):
    ways = {"threads": spin(100000, 80), "forks": spin(1000, 9), "spawns": spin(1000, 3), "overflows": spin(1000)}
    jobs = {way: Job([*COUNT, "spread", way], seconds=900) for way in ways} | {"held": Job([*COUNT, "held", "generated"])}
    programs = {"spread": ("translated/spread.c",), "held": ("translated/held_registers.c",)}
    outcomes = run_jobs(target, shared_folder, programs, jobs, kernel=OTHER_KERNELS[target], cpus=CPUS[target], icount=False)
    assert {way: translated(sear, outcomes[way]).row("spin")["self"] for way in ways} == ways
    assert outcomes["held"].text("stdout") == "210\n210\n"
