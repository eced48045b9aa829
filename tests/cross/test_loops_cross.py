"""Rooflines of programs that were not built for sear, and simulated events, with Neon, SVE and RVV."""

import functools
import json
import subprocess

import accesses
import pytest
from guest import Job, run_jobs
from harness import PROGRAMS, tool
from targets import cross_compile, machine

LENGTH, SIDE = 2003, 37
KERNELS = PROGRAMS / "loops" / "scalable.c"
# Jamming two trips of a loop together would save loads and stores that the source has.
FLAGS = ["-O3", "-fno-loop-unroll-and-jam"]
MACHINES = [("aarch64", 256), ("aarch64", 1024), ("riscv64", 128), ("riscv64", 256), ("riscv64", 1024)]


def on(machines):
    return pytest.mark.parametrize("guest", [pytest.param(key, id=f"{key[0]}-{key[1]}", marks=pytest.mark.xdist_group(f"loops-{key[0]}-{key[1]}"))
                                             for key in machines], indirect=True)


everywhere, once_for_each_target = on(MACHINES), on(key for key in MACHINES if key[1] == 256)


def vectorised_for_rvv(folder):
    """By Debian 13's gcc, which runs on its own libraries."""
    root = machine.fetched("riscv64", "cross-gcc")
    (loader,), (compiler,) = root.glob("usr/lib/*/ld-linux-*"), root.glob("usr/libexec/gcc-cross/*/*/cc1")
    text = subprocess.run([loader, "--library-path", loader.parent, compiler, "-quiet", *FLAGS, "-fPIE", "-march=rv64gcv",
                           "-mabi=lp64d", "-mno-riscv-attribute", KERNELS, "-o", "-"], check=True, capture_output=True, text=True).stdout
    (folder / "scalable.s").write_text(text)
    return cross_compile("riscv64", folder / "scalable.s", folder / "scalable", "-march=rv64gcv")


@pytest.fixture
def guest(request, tmp_path_factory, shared_folder):
    return run_machine(*request.param, tmp_path_factory.getbasetemp(), shared_folder)


@functools.cache
def run_machine(target, bits, temporary, shared_folder):
    """The cases of accesses.py, and the report of each job, as this machine's sear reads its recording."""
    folder = temporary / f"loops-{target}-{bits}"
    folder.mkdir(exist_ok=True)
    cases, text = accesses.program(target, bits)
    (folder / "accesses.s").write_text(text)
    tool(f"{target}-linux-gnu-gcc", "-nostdlib", "-static", folder / "accesses.s", "-o", folder / "accesses")
    programs = {"describe_caches": ("describe_caches.c",), "accesses": folder / "accesses",
                "scalable": (KERNELS, *FLAGS, "-march=armv8.2-a+sve") if target == "aarch64" else vectorised_for_rvv(folder)}
    if bits == 256:
        programs |= {"fixed": (KERNELS, *FLAGS, "-g"), "clocked": ("loops/clocked.c",)}
    # A guest's kernel lowers its highest rate when the host is slow.
    runs = {name: f"roofline --rate 50 --engine translator -- {name}" for name in programs.keys() & {"scalable", "fixed", "clocked"}}
    runs["accesses"] = "count --engine translator --cache-sim --branch-sim -o profile.sear -- accesses"
    jobs = {"caches": Job("describe_caches", user=0)} | {name: Job(f"sear {words}") for name, words in sorted(runs.items())}
    outcomes = run_jobs(target, folder, programs, jobs, vector_bits=bits, icount=False)
    for outcome in outcomes.values():
        assert outcome.status == 0, outcome.text("stderr")
    return cases, {name: json.loads(tool(shared_folder / "sear", "report", outcomes[name].folder / "profile.sear", "-f", "json"))
                   for name in runs}


def loops(report, name):
    return [row for row in report["rows"] if row["name"] == name]


def total(report, name, *fields):
    return tuple(sum(row[field] for row in loops(report, name)) for field in fields)


WORK = "flops", "bytes_loaded", "bytes_stored"


@everywhere
def test_scalable_vectors_do_the_work_of_their_source(guest):
    report, thirds = guest[1]["scalable"], (LENGTH + 2) // 3
    assert total(report, "triad", *WORK, "vector_double") == (2 * LENGTH, 16 * LENGTH, 8 * LENGTH, 2 * LENGTH)
    assert total(report, "dot", *WORK, "vector_double") == (2 * LENGTH, 16 * LENGTH, 0, 2 * LENGTH)
    assert total(report, "matmul", *WORK, "vector_single") == (2 * SIDE**3, 8 * SIDE**3 + 4 * SIDE**2, 4 * SIDE**3, 2 * SIDE**3)
    assert total(report, "gather", *WORK, "gathered_bytes") == (LENGTH, 16 * LENGTH, 8 * LENGTH, 8 * LENGTH)
    assert total(report, "some", *WORK) == (thirds, 8 * LENGTH, 8 * thirds)
    assert all(row["unseen_operations"] == row["unread_masks"] == 0 for row in report["rows"])


@once_for_each_target
def test_neon_and_scalars_do_the_work_of_their_source(guest):
    report = guest[1]["fixed"]
    assert total(report, "triad", *WORK) == (2 * LENGTH, 16 * LENGTH, 8 * LENGTH)
    assert total(report, "dot", *WORK) == (2 * LENGTH, 16 * LENGTH, 0)
    assert total(report, "matmul", *WORK) == (2 * SIDE**3, 8 * SIDE**3 + 4 * SIDE**2, 4 * SIDE**3)


@everywhere
def test_jump_tables_keep_loops_apart(guest):
    assert sorted((row["trips"], row["flops"]) for row in loops(guest[1]["scalable"], "switches")) == [(LENGTH // 2,) * 2, (LENGTH,) * 2]


@everywhere
def test_an_ordered_sum_is_a_chain(guest):
    report = guest[1]["scalable"]
    assert loops(report, "triad")[0]["chain_cycles"] is None
    assert loops(report, "dot")[0]["chain_cycles"] == pytest.approx(3 * LENGTH, rel=0.05)


@everywhere
def test_traffic_follows_every_line_of_a_vector(guest):
    """Two arrays of 16 KB pass once through 4 KB."""
    assert loops(guest[1]["scalable"], "dot")[0]["traffic"]["L2"] == pytest.approx(16 * LENGTH, abs=4096 + 256)


@once_for_each_target
def test_a_loop_that_ends_by_the_clock_is_found(guest):
    assert any("a loop in until_late ends by the clock" in note for note in guest[1]["clocked"]["notes"])


@everywhere
def test_simulated_events_are_the_known_ones(guest):
    cases, reports = guest
    rows = {row["name"]: row for row in reports["accesses"]["rows"]}
    assert {name: (rows[name]["Dr"], rows[name]["Dw"], rows[name]["D1mr"] + rows[name]["D1mw"]) for name in cases} == {
        name: (case.reads, case.writes, len(case.lines)) for name, case in cases.items()}
    assert (rows["check"]["Dr"], rows["check"]["D1mr"]) == (sum(len(case.lines) for case in cases.values()), 0)
    assert [rows["branches"][event] for event in ("Bc", "Bi", "Bim")] == [1000, 1000, 1] and 1 <= rows["branches"]["Bcm"] < 20
