"""A program that does what few do runs as it does natively, counted or not."""

import resource
from pathlib import Path

import pytest
from rooflines import need_cpu, roofline
from translated import count, natively, needs_translator

pytestmark = needs_translator
needs_checkpoint_restore = pytest.mark.skipif(not Path("/proc/sys/kernel/ns_last_pid").exists(),
                                              reason="this kernel lacks CONFIG_CHECKPOINT_RESTORE")


@pytest.fixture(scope="module")
def unusual(build):
    return build("translated/unusual.c")


def native_output(sear, *words):
    done = natively(sear, *words)
    if done.returncode and words[-1] == "int80":
        pytest.skip("this kernel takes no 32-bit system calls")
    assert done.returncode == 0 and done.stdout
    return done.stdout


@needs_checkpoint_restore
@pytest.mark.parametrize("flags", [[], ["--contexts", "instruction"]], ids=["counters", "events"])
@pytest.mark.parametrize("way, reason", [
    ("gs", "GS register"), ("unset_gs", "GS register"), ("gs_in_handler", "GS register"), ("far", "far jump"),
    ("int80", "32-bit system call"), ("popf", "trap flag"), ("stepping_handler", "trap flag"),
    ("fixed", "where the translator lies")])
def test_what_cannot_be_translated_runs_on_uncounted(sear, unusual, way, reason, flags):
    need_cpu("avx" if way == "gs_in_handler" else None)
    expected = native_output(sear, unusual, way)
    report = count(sear, "sh", "-c", f"{unusual} {way}; echo status $?", flags=flags, status=125)
    assert report.done.stdout == expected + "status 0\n"
    assert report["incomplete"] and report.says("ran on uncounted") and report.says(reason)
    assert report.row("before")["calls"] == 1 and "afterwards" not in report.names()
    assert sum(sear.stacks("count.sear").values()) == report["total"]


@needs_checkpoint_restore
def test_a_roofline_gives_no_rates_from_a_part_of_the_counts(sear, unusual):
    report = roofline(sear, unusual, "gs", status=125)
    assert report["rows"] == [] and report.says("left the translator") and report.says("GS register")


@pytest.mark.parametrize("way, line", [
    ("patch", "4, wrote 1, 5"), ("lock", "future: done, code 1, stack 1, new mapping 1, filled 1"), ("flags", "flags 8d5"),
    ("skip_gs", "sum 12"), ("rewrite", "0001 carries")])
def test_what_is_translated_behaves_as_natively(sear, unusual, way, line):
    if way == "lock" and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < 4 << 20:
        pytest.skip("this user may not lock a whole program")
    expected = native_output(sear, unusual, way)
    assert line in expected.splitlines()
    for flags in [[], ["--contexts", "none"], ["--contexts", "instruction"], ["--cache-sim", "--branch-sim"]]:
        report = count(sear, unusual, way, flags=flags)
        assert report.done.stdout == expected and not report["incomplete"] and report["notes"] == []
