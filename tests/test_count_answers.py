"""Counts, calls and contexts whose answers follow from tests/programs/translated."""

import pytest
from harness import PROGRAMS, ROOT, need, tool
from translated import count, needs_translator

pytestmark = needs_translator


def spin(rounds, times=1):
    return (2 * rounds + 1) * times


def tree(n):
    """Its calls and instructions."""
    if n < 2:
        return 1, 3
    (calls, cost), (other_calls, other_cost) = tree(n - 1), tree(n - 2)
    return 1 + calls + other_calls, 10 + cost + other_cost


@pytest.fixture(scope="module")
def spread(build):
    return build("translated/spread.c", "-g")


def spinning_stacks(sear):
    """From main or a thread's function on."""
    stacks = {}
    for stack, cost in sear.stacks("count.sear").items():
        if stack[-1] == "spin":
            own = stack[stack.index("main") + 1:]
            stacks[own] = stacks.get(own, 0) + cost
    return stacks


@pytest.mark.parametrize("way, rounds, calls, status", [
    ("threads", 100000, 80, 0), ("forks", 1000, 9, 0), ("spawns", 1000, 3, 0), ("execs", 1000, 3, 0),
    ("interrupted", 1000, 2, 0), ("killed", 1000, 1, 137)])
def test_threads_processes_and_signals(sear, spread, way, rounds, calls, status):
    report = count(sear, spread, way, status=status)
    row = report.row("spin")
    assert (row["self"], row["total"], row["calls"]) == (spin(rounds, calls), spin(rounds, calls), calls)
    assert not report["incomplete"] and report["notes"] == []
    assert sum(sear.stacks("count.sear").values()) == report["total"]


@pytest.mark.parametrize("linking", [["-static"], ["-static-pie"], ["-no-pie"], ["-Wl,-z,now", "-fno-plt"]])
def test_each_way_of_linking(sear, build, linking):
    report = count(sear, build("translated/spread.c", *linking), "forks")
    assert report.row("spin")["self"] == spin(1000, 9)
    assert spinning_stacks(sear) == {("forks", "spin"): spin(1000, 9)}


def test_the_breakdown_by_process(sear, spread):
    report = count(sear, spread, "forks", report=["--by", "process"])
    assert len(report["rows"]) == 8
    assert sum(row["self"] for row in report["rows"]) == report["total"]


@pytest.mark.parametrize("flags", [[], ["--contexts", "instruction"]])
def test_signals_at_any_instruction(sear, spread, flags):
    report = count(sear, spread, "storm", flags=flags)
    rounds, signals = map(int, report.done.stdout.split())
    calls, cost = tree(15)
    assert (report.row("tree")["calls"], report.row("tree")["self"]) == (calls * rounds, cost * rounds)
    assert (report.row("ping")["self"], report.row("pong")["self"]) == (201 * rounds, 198 * rounds)
    assert (report.row("spin")["self"], report.row("on_signal")["calls"]) == (spin(10, signals) + spin(10001, rounds), signals)
    filling = [row for row in sear.report("count.sear", "--by", "instruction")["rows"] if row["iterations"] >= 65536]
    assert [(row["self"], row["iterations"]) for row in filling] == [(rounds, 65536 * rounds)]
    assert not report.says("matched no call")


def test_recursion_and_tail_calls_count_once(sear, spread):
    report = count(sear, spread, "recursion")
    calls, cost = tree(20)
    assert [report.row("tree")[key] for key in ["calls", "self", "total"]] == [calls, cost, cost]
    assert [report.row("ping")[key] for key in ["calls", "self", "total"]] == [1000, 2001, 2001 + 1998]
    assert [report.row("pong")[key] for key in ["calls", "self", "total"]] == [999, 1998, 1998]
    assert max(stack.count("tree") for stack in sear.stacks("count.sear")) == 20


@pytest.mark.parametrize("contexts", ["function", "instruction"])
def test_a_tail_call_back_counts_for_the_function_that_made_it(sear, spread, contexts):
    callers = count(sear, spread, "recursion", flags=["--contexts", contexts], report=["--callers", "ping"])
    assert {row["name"]: row["calls"] for row in callers["rows"]} == {"recursion": 1, "pong": 999}


@pytest.mark.parametrize("way", ["jumps", "overflows"])
def test_longjmp_closes_the_calls_that_it_leaves(sear, spread, way):
    count(sear, spread, way, flags=["--contexts", "function"])
    assert spinning_stacks(sear) == {(way, "spin"): spin(1000)}


def test_an_exception_closes_the_calls_that_it_leaves(sear, build):
    report = count(sear, build("translated/throws.cpp", compiler="g++"), status=114)
    assert report.row("thrower(int)")["calls"] == 4
    assert [stack[-3:] for stack in sear.stacks("count.sear") if stack[-1] == "afterwards()"] == [("main", "catcher()", "afterwards()")]


def test_a_coroutine_keeps_its_calls(sear, spread):
    report = count(sear, spread, "switches")
    stacks = {tuple(name for name in stack if "swapcontext" not in name): cost for stack, cost in spinning_stacks(sear).items()}
    assert stacks == {("switches", "spin"): spin(1000, 4), ("switches", "in_coroutine", "spin"): spin(100, 3)}
    assert report.row("in_coroutine")["calls"] == 1 and report["notes"] == []


@pytest.mark.once
@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_goroutines_keep_their_calls_when_their_stacks_move(sear, flags):
    need("go")
    tool("go", "build", f"-ldflags={flags}", "-o", sear.folder / "app", PROGRAMS / "translated/growing.go")
    report = count(sear, "./app", flags=["--contexts", "function"])
    spinning = report.row("main.spin")["self"]
    assert report.row("main.work")["calls"] == 8 and spinning < report.row("main.work")["total"] < 1.05 * spinning
    assert {stack[-2] for stack in sear.stacks("count.sear") if stack[-1] == "main.spin"} == {"main.work"}
    assert not any("main.main" in stack and "main.work" in stack for stack in sear.stacks("count.sear"))
    assert spinning < count(sear, "./app", flags=["--region", "main.work"])["total"] < 1.05 * spinning


def test_a_call_through_a_stub_is_a_call_of_its_target(sear, spread):
    count(sear, spread, "forks")
    callees = sear.report("count.sear", "--callees", "forks")
    assert [row["calls"] for row in callees["rows"] if row["name"].lstrip("_") in ["fork", "libc_fork"]] == [7]


def test_a_library_in_the_place_of_another(sear, build, spread):
    libraries = [build("translated/answer.c", "-shared", "-fPIC", f"-DANSWER={answer}") for answer in [1, 2]]
    report = count(sear, spread, "libraries", *libraries, libraries[0])
    answers, addresses = zip(*(line.split() for line in report.done.stdout.splitlines()))
    assert answers == ("1", "2", "1") and len(set(addresses)) == 1
    assert sorted((row["calls"], row["self"]) for row in report["rows"] if row["name"] == "answer") == [(1, 2), (2, 4)]


def test_marked_regions(sear, spread):
    report = count(sear, spread, "regions")
    assert {region["name"]: region["total"] for region in report["regions"]} == {"loop": 2 + spin(7), "outer part": 5 + spin(7)}
    assert count(sear, spread, "regions", flags=["--region", "loop"])["total"] == 2 + spin(7)


def test_a_function_as_the_region(sear, spread):
    whole = count(sear, spread, "regions")
    report = count(sear, spread, "regions", flags=["--region", "inner"])
    assert report["total"] == whole.row("inner")["total"]
    assert (report.row("spin")["self"], report.row("spin")["calls"]) == (spin(100, 2), 2)
    assert spinning_stacks(sear) == {("regions", "inner", "spin"): spin(100, 2)}


def test_a_region_may_be_a_function_that_the_loader_chooses(sear):
    [variant] = [row for row in count(sear, "sort", "/etc/passwd")["rows"] if row["name"].startswith("__memchr_")]
    assert count(sear, "sort", "/etc/passwd", flags=["--region", "memchr"]).row(variant["name"])["self"] == variant["self"]


def test_a_function_that_never_returns_as_the_region_gets_a_note(sear, spread):
    assert count(sear, spread, "once", flags=["--region", "exit"]).says("'exit' was still open")
    assert count(sear, spread, "once", flags=["--region", "main"])["notes"] == []


@pytest.mark.parametrize("flags", [[], ["--region", "open"]])
def test_a_region_that_is_open_at_exit_gets_a_note(sear, spread, flags):
    [note] = count(sear, spread, "leaves_open", flags=flags)["notes"]
    assert "'open' was still open" in note


def test_a_region_that_is_never_entered(sear, spread):
    report = count(sear, spread, "once", flags=["--region", "absent"], status=125)
    assert report["incomplete"] and report.says("'absent'") and len(report["notes"]) == 1


@pytest.mark.once
def test_recursion_deeper_than_the_shadow_stack(sear, spread):
    report = count(sear, spread, "very_deep")
    assert [report.row("sink_to")[key] for key in ["calls", "self", "total"]] == [1500000, 4 * 1500000 - 1, 4 * 1500000 - 1]
    assert report.says("deep count in their callers") and not report.says("matched no call")
    assert [stack[-2] for stack in sear.stacks("count.sear") if stack[-1] == "spin"] == ["sink_and_spin"]


def test_large_mappings_have_fixed_addresses(sear, spread):
    assert count(sear, spread, "maps_much").done.stdout == count(sear, spread, "maps_much").done.stdout


def test_a_process_that_outlives_the_command(sear, spread):
    assert count(sear, "sh", "-c", f"{spread} lingers >/dev/null 2>&1").says("1 of its processes ran on")


def test_the_first_format_version_still_opens(sear):
    (sear.folder / "old.sear").write_bytes((ROOT / "tests/fixtures/count-v1.sear").read_bytes())
    report = sear.report("old.sear")
    calls, cost = tree(20)
    assert (report["kind"], report.row("tree")["calls"], report.row("tree")["total"]) == ("count", calls, cost)
    assert sum(sear.stacks("old.sear").values()) == report["total"]
