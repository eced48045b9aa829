"""The default tree of a count, which is sampled once exact contexts would cost too much, against the exact one."""

import re
from collections import Counter

import pytest
from translated import count, needs_translator

pytestmark = needs_translator

PYTHON = ["/usr/bin/python3", "-I", "-c", "import json"]
ROUNDS = 300000


@pytest.fixture(scope="module")
def spread(build):
    return build("translated/spread.c", "-g")


def node_totals(stacks):
    """By a hash of the path."""
    totals = Counter()
    for stack, cost in stacks.items():
        node = 0
        for name in stack:
            node = hash((node, name))
            totals[node] += cost
    return totals


def function_totals(stacks):
    totals = Counter()
    for stack, cost in stacks.items():
        totals.update(dict.fromkeys(stack, cost))
    return totals


def cost_of(stacks, *ending):
    return sum(cost for stack, cost in stacks.items() if stack[-len(ending):] == ending)


def stated_error(report):
    error = report["run"]["tree_error"]
    assert 0 < error < 0.005 * report["total"]
    assert re.search(r"Tree +estimated, each node to within 0\.[0-4]\d% of the total", report.done.stderr)
    return error


def test_a_small_program_has_an_exact_tree(sear, spread):
    report = count(sear, spread, "contexts", "12")
    assert report["run"]["tree_error"] is None and "estimated" not in report.done.stderr
    assert sum(stack[-1] in ["left", "right"] for stack in sear.stacks("count.sear")) == 2 ** 13 - 1


@pytest.mark.once
def test_a_real_program_is_within_the_stated_error_and_repeats(sear):
    exact = count(sear, *PYTHON, flags=["--hermetic", "--contexts", "function"])
    truth = node_totals(sear.stacks("count.sear"))
    report = count(sear, *PYTHON, flags=["--hermetic"])
    stacks, error = sear.stacks("count.sear"), stated_error(report)
    assert report["rows"] == exact["rows"] and sum(stacks.values()) == report["total"]
    found = node_totals(stacks)
    assert max(abs(found[node] - truth[node]) for node in found | truth) <= error
    in_tree = function_totals(stacks)
    assert in_tree["Py_BytesMain"] == report.row("Py_BytesMain")["total"]
    assert all(abs(in_tree[row["name"]] - row["total"]) <= error for row in report["rows"] if row["name"].startswith("Py"))
    count(sear, *PYTHON, flags=["--hermetic"])
    assert sear.stacks("count.sear") == stacks


def test_a_tree_of_misses_says_if_its_paths_were_sampled(sear, spread):
    for contexts in ["auto", "function"]:
        count(sear, spread, "turns", str(ROUNDS), flags=["--cache-sim", "--contexts", contexts])
        tree = sear.run("report", "count.sear", "--metric", "D1mr", "--tree").stdout
        assert ("--contexts function" in tree) == (contexts == "auto")


def test_contexts_that_take_turns(sear, spread):
    error = stated_error(count(sear, spread, "turns", str(ROUNDS)))
    stacks = sear.stacks("count.sear")
    for player, rounds in {"first": 10, "second": 30, "third": 60}.items():
        assert abs(cost_of(stacks, player, "turn", "spin") - (2 * rounds + 1) * ROUNDS) <= error
    assert "estimated" in sear.run("export", "-f", "folded", "count.sear").stderr
    assert re.search(r"Count +about ", sear.run("report", "count.sear", "--focus", "second").stdout)


def test_calls_in_a_sampled_tree_are_exact_or_left_out(sear, spread):
    count(sear, spread, "turns", str(ROUNDS))
    calls = {}
    for row in sear.report("count.sear", "--tree", "--focus", "^turns$")["rows"]:
        calls.setdefault(row["name"], set()).add(row["calls"] or None)
    assert (calls["second"], calls["turn"], calls["spin"]) == ({ROUNDS}, {ROUNDS}, {None})


def test_each_thread_decides_for_itself(sear, spread):
    stated_error(count(sear, spread, "turns_beside_thread", str(ROUNDS)))
    assert sum(stack[-1] in ["left", "right"] for stack in sear.stacks("count.sear")) == 2 ** 9 - 1


def test_a_sampled_tree_survives_sigkill(sear, spread):
    report = count(sear, spread, "turns_until_killed", str(ROUNDS), status=137)
    stacks, error = sear.stacks("count.sear"), stated_error(report)
    assert sum(stacks.values()) == report["total"]
    assert abs(cost_of(stacks, "third", "turn", "spin") - 121 * report.row("third")["calls"]) <= error
    assert 0 <= report.row("spin")["self"] - (21 + 61 + 121) * (report.row("first")["calls"] - 1) <= 21 + 61 + 121


def test_calls_that_returned_before_a_crash_get_nothing_more(sear, spread):
    report = count(sear, spread, "turns_then_hang", str(ROUNDS), status=132)
    own = cost_of(sear.stacks("count.sear"), *["hang_at", "pass_on"] * 3, "hang_at")
    assert abs(own - report.row("hang_at")["self"]) <= stated_error(report) < own / 10


@pytest.mark.once
def test_threads_that_do_the_same_do_not_make_the_same_errors(sear, spread):
    error = stated_error(count(sear, spread, "turns_in_threads", "80000"))
    stacks = sear.stacks("count.sear")
    for player, rounds in {"first": 10, "second": 30, "third": 60}.items():
        assert abs(cost_of(stacks, player, "turn", "spin") - (2 * rounds + 1) * 80000 * 32) <= error
    by_thread = [cost for stack, cost in sear.stacks("count.sear", "--threads").items() if stack[-3:] == ("third", "turn", "spin")]
    assert len(by_thread) == 32 and len(set(by_thread)) > 16


@pytest.mark.once
def test_a_tree_that_outgrows_its_memory_keeps_its_proportions(sear, spread):
    """Each sample is a context of its own, with a dozen more that lead to it."""
    report = count(sear, spread, "contexts", "25")
    error = stated_error(report)
    assert not report.says("[other calls]")
    folded = sear.run("export", "-f", "folded", "count.sear").stdout
    for quarter in ["left;left", "left;right", "right;left", "right;right"]:
        cost = sum(map(int, re.findall(rf";contexts;left;{quarter}\S* (\d+)", folded)))
        assert abs(cost - report.row("left")["total"] / 4) <= error


def test_an_export_gets_exact_contexts(sear, spread):
    sear.run("count", "-o", "out.folded", spread, "contexts", "16")
    assert len(re.findall(r";(left|right) \d+$", (sear.folder / "out.folded").read_text(), re.MULTILINE)) == 2 ** 17 - 1


@pytest.mark.once
def test_the_smallest_of_too_many_exact_contexts_stay_under_their_callers(sear, spread):
    report = count(sear, spread, "contexts", "20", flags=["--contexts", "function"])
    stacks = sear.stacks("count.sear")
    assert report.says("[other calls]") and sum(stacks.values()) == report["total"]
    assert cost_of(stacks, "contexts", "spin") == 2 * 1000000 + 1
    assert sum(cost for stack, cost in stacks.items() if "contexts" in stack) == report.row("contexts")["total"]
