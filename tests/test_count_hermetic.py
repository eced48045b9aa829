"""The cores and timers of --hermetic, and when sear suggests it."""

import os

import pytest
from harness import STATISTICAL, need
from translated import count, needs_translator

pytestmark = needs_translator
HERMETIC = ["--hermetic"]


@pytest.fixture(scope="module")
def timers(build):
    return build("translated/timers.c")


@pytest.mark.parametrize("cpu", ["native", "x86-64-v2"])
def test_every_way_to_ask_gives_one_core(sear, build, cpu):
    lines = count(sear, build("translated/cores.c"), flags=[*HERMETIC, "--cpu", cpu]).done.stdout.splitlines()
    assert len(lines) >= 9 and [line for line in lines if not line.endswith(" 1")] == []


def test_lscpu_finds_one_core(sear):
    need("lscpu")
    assert ["CPU(s):", "1"] in [line.split() for line in count(sear, "lscpu", flags=HERMETIC).done.stdout.splitlines()]


def test_a_count_does_not_depend_on_the_cores_that_it_may_use(sear):
    need("taskset")
    reports = [count(sear, "nproc", flags=HERMETIC, wrapper=wrapper) for wrapper in [(), ["taskset", "-c", str(min(os.sched_getaffinity(0)))]]]
    assert [report.done.stdout for report in reports] == ["1\n", "1\n"] and reports[0]["total"] == reports[1]["total"]


@pytest.mark.timing
@pytest.mark.parametrize("way, seen", [
    ("pauses", "5 signals at 60 ms"), ("sleeps", "40 ms left, 1 signals at 70 ms"), ("polls", "1 signals at 10 ms"),
    ("overdue", "1 signals at 3 ms"), ("reads", "1 signals at 2 ms"), ("cancels", "100 s left, 0 signals at 1 ms"),
    ("files", "ready 0 1, 24 bytes, ticks 1 1 3, 6 ms left, 0 signals at 64 ms")])
def test_timers_expire_by_the_hermetic_clock(sear, timers, way, seen):
    first, second = (count(sear, timers, way, flags=HERMETIC) for _ in range(2))
    # A thread that loses its CPU for a tenth of a second gets its alarm by real time.
    assert first.done.stdout.splitlines()[0] == seen and first["notes"] == [], STATISTICAL
    assert (first.done.stdout, first["total"]) == (second.done.stdout, second["total"]), STATISTICAL


def test_an_alarm_reaches_a_loop_without_system_calls_and_the_clock_agrees(sear, timers):
    signals, _, _, milliseconds, *_ = count(sear, timers, "spins", flags=HERMETIC).done.stdout.split()
    assert int(signals) >= 20 and int(milliseconds) >= 24


def test_a_timer_that_is_left_to_the_kernel_still_expires(sear, timers):
    report = count(sear, timers, "copies", flags=HERMETIC)
    assert report.done.stdout.startswith("ready 1") and report.says("real clock")


def advice(lines):
    return [line for line in lines if "with --hermetic" in line]


@pytest.mark.parametrize("words, cause", [
    (["true"], None), (["cat", "/etc/passwd"], None), (["date"], "read clocks,"),
    (["head", "-c", "1", "/dev/urandom"], "drew random numbers,"), (["shuf", "-i", "1-9"], "drew random numbers,"),
    (["sh", "-c", "date; date; shuf -i 1-9"], "drew random numbers and read clocks,")])
def test_hermetic_is_suggested_once_where_it_would_help(sear, words, cause):
    report = count(sear, *words)
    diff = sear.run("diff", "count.sear", "count.sear")
    for found in [advice(report["notes"]), advice(report.done.stderr.splitlines()), advice((diff.stdout + diff.stderr).splitlines())]:
        assert [cause in line for line in found] == [True] * bool(cause)
    assert advice(count(sear, *words, flags=HERMETIC)["notes"]) == []
