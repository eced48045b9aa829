"""A counted program under limits on its memory, and with sanitizers, which lay out the address space themselves."""

from pathlib import Path

import pytest
from translated import count, needs_translator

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
