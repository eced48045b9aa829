"""Callers stay right when a thread jumps, or moves to another stack."""

import pytest
from traced import COMPILERS, instrumented, paths_of, single_calls, trace

pytestmark = [pytest.mark.parametrize("compiler", COMPILERS), pytest.mark.parametrize("where", [[], ["thread"]])]


@pytest.mark.parametrize("mode", ["scheduled", "symmetric"])
def test_coroutines_with_a_switch_of_their_own(sear, build, compiler, where, mode):
    report = trace(sear, instrumented(build, "fibers.c", compiler), mode, *where)
    assert paths_of(sear) == {"run": 1, "run schedule": 1, "run schedule leaf": 101,
                              "fiber": 3, "fiber leaf": 3 * 101, "fiber yield": 3 * 51}
    assert report["run"]["inferred_ends"] == 0 and not report.says("matched no open call")
    assert report["stacks"]["cut"] == 0 and report.row("yield")["max"] is None


def test_a_coroutine_that_might_be_a_large_frame_has_its_callers_withheld(sear, build, compiler, where):
    report = trace(sear, instrumented(build, "fibers.c", compiler, "-DDOWNWARD"), "symmetric", *where)
    stacks = set(sear.stacks())
    assert ("[cut stack]", "fiber", "leaf") in stacks and all(stack.count("fiber") <= 1 for stack in stacks)
    assert report.says("2 calls on a coroutine's stack") and not report.says("matched no open call")


def test_skipped_calls_end_at_the_longjmp(sear, build, compiler, where):
    trace(sear, instrumented(build, "fibers.c", compiler), "jumps", *where)
    paths = paths_of(sear)
    assert not sear.report().says("skipped the hook")
    assert (paths["run jumps large_frame"], paths["run jumps large_frame leaf"]) == (2, 2)
    calls = single_calls(sear)
    skipped, after = (next(call for call in calls if call["name"] == name) for name in ["skipped", "large_frame"])
    # The sleep of a millisecond lies between them.
    assert after["start_ns"] - skipped["start_ns"] - skipped["duration_ns"] >= 990000
