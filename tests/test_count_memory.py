"""A counted program under limits on its memory, and with sanitizers, which lay out the address space themselves."""

import shutil
from pathlib import Path

import pytest
from harness import need
from translated import count, natively, needs_translator

pytestmark = needs_translator
# A sanitized sear does not start under any such limit.
under_a_limit = pytest.mark.once
GIGABYTE = 1 << 30


def limited(size):
    return ["prlimit", f"--as={size}"]


@pytest.fixture(scope="module")
def spread(build):
    return build("translated/spread.c")


@under_a_limit
@pytest.mark.parametrize("way", ["threads", "forks", "spawns", "execs"])
def test_a_count_under_a_limit_of_16_gb_is_the_same(sear, spread, way):
    free, bound = (count(sear, spread, way, wrapper=wrapper).row("spin") for wrapper in [(), limited(16 * GIGABYTE)])
    assert (bound["self"], bound["calls"]) == (free["self"], free["calls"])


@under_a_limit
def test_no_shared_memory_is_left_behind(sear):
    report = count(sear, "sh", "-c", "echo $PPID; cat /proc/sysvipc/shm", wrapper=limited(16 * GIGABYTE))
    creator, *during = report.done.stdout.splitlines()

    def made_by_sear(lines):
        return [line for line in lines if line.split()[4] == creator]

    assert len(made_by_sear(during)) > 2
    assert made_by_sear(Path("/proc/sysvipc/shm").read_text().splitlines()) == []


@under_a_limit
@pytest.mark.parametrize("size", [GIGABYTE // 2, 2 * GIGABYTE])
def test_too_low_a_limit_is_named(sear, size):
    done = sear.run("count", "true", wrapper=limited(size), status=125)
    assert "ulimit -v" in done.stderr


@pytest.mark.parametrize("limit", ["as", "data"])
def test_a_limit_that_the_program_sets_holds_as_natively(sear, build, limit):
    program = build("translated/limited.c")
    expected = natively(sear, program, limit, program).stdout
    assert [line.split(";")[0] for line in expected.splitlines()[1:]] == [
        "first: 3 3 3 3", "forked: 3 3 3 3", "first: 1 1 1 1", "last: 3 3 3 3"]
    report = count(sear, program, limit, program)
    assert report.done.stdout == expected and report["notes"] == []


@under_a_limit
@pytest.mark.parametrize("limit", ["as", "data"])
def test_a_soft_limit_from_before_is_all_the_programs(sear, build, limit):
    wrapper, program = ["prlimit", f"--{limit}={450 << 20}:"], build("translated/limited.c")
    expected = natively(sear, *wrapper, program).stdout
    assert expected.startswith("first: 4 4 4 4;") and count(sear, program, wrapper=wrapper).done.stdout == expected


def test_a_program_that_runs_uncounted_keeps_the_limit(sear):
    unreadable = shutil.copy("/bin/sh", sear.folder / "unreadable")
    Path(unreadable).chmod(0o111)
    report = count(sear, "sh", "-c", "ulimit -v 300000; ./unreadable -c 'ulimit -v'", status=125)
    assert report.done.stdout == "300000\n" and report.says("ran uncounted")


@under_a_limit
def test_memory_that_the_translator_takes_from_a_hard_limit_fails_the_count(sear):
    words = ["/usr/bin/python3", "-S", "-c", "import mmap; mmap.mmap(-1, 15 << 30, mmap.MAP_PRIVATE, 0)"]
    assert natively(sear, *limited(16 * GIGABYTE), *words).returncode == 0
    assert count(sear, *words, wrapper=limited(16 * GIGABYTE), status=125).says("refused memory within its limit")


@pytest.mark.once
@pytest.mark.parametrize("compiler, sanitizer, finding", [
    ("gcc", "thread", "data race"), ("clang", "thread", "data race"), ("gcc", "address", "heap-buffer-overflow"),
    ("clang", "address", "heap-buffer-overflow"), ("clang", "memory", "use-of-uninitialized-value")])
def test_a_sanitizer_finds_what_it_finds_natively(sear, build, compiler, sanitizer, finding):
    need(compiler)
    program = build("translated/racy.c", f"-fsanitize={sanitizer}", compiler=compiler)
    quiet = {f"{letter}SAN_OPTIONS": "symbolize=0" for letter in "ATM"}
    # Older sanitizers do not start where the kernel randomizes addresses widely.
    native = natively(sear, "setarch", "-R", program, env=quiet)
    if finding not in native.stderr:
        pytest.skip(f"this sanitizer does not work here: {native.stderr[:200]}")
    report = count(sear, program, status=native.returncode, env=quiet)
    assert finding in report.done.stderr and not report["incomplete"] and report.row("racer")["calls"] == 1


def test_the_map_of_the_address_space_stays_true_through_many_changes(sear, build):
    program = build("translated/many_mappings.c")
    assert natively(sear, program, "3000").returncode == 0
    assert count(sear, program, "3000").row("main")["calls"] == 1
