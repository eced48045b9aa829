"""--cache-sim and --branch-sim, against callgrind and against what follows from the source."""

import collections
import json
import re
import shutil
import signal

import pytest
from harness import ROOT, need, tool
from rooflines import need_cpu
from translated import count, natively, needs_translator

pytestmark = needs_translator

BOTH = ("--cache-sim", "--branch-sim")
ALL_ROWS = ("--top", "0", "--min-share", "0", "--no-inline")
EVENTS = "Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim".split()
DEFAULTS = ("--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64")
LINES = 4096


@pytest.fixture
def modelled(build):
    return lambda *flags, name="modelled": build(f"translated/{name}.c", "-g", "-static", "-nostdlib", "-fno-pie", "-no-pie",
                                                 "-fno-stack-protector", *flags)


def simulate(sear, *words, flags=BOTH, **options):
    return count(sear, *words, flags=flags, report=ALL_ROWS, **options)


def events(row, names):
    return [row[name] for name in names.split()]


def totals_in(path):
    text = path.read_text()
    names, values = (re.search(f"^{key}: (.*)", text, re.MULTILINE)[1].split() for key in ["events", "summary"])
    return dict(zip(names, map(int, values)))


def calls_in(path):
    """The events of a callgrind file's calls, by caller and callee, without those inside a call of the same function."""
    names, current, calls = {}, {}, collections.defaultdict(collections.Counter)
    lines = iter(path.read_text().splitlines())
    for line in lines:
        if line.startswith("events:"):
            columns = line.split()[1:]
        elif found := re.fullmatch(r"(c?fn)=\((\d+)\) ?(.*)", line):
            current[found[1]] = names.setdefault(found[2], found[3])
        elif line.startswith("calls=") and "'" not in current["cfn"]:
            costs = zip(columns, map(int, next(lines).split()[1:]))
            calls[current["fn"].split("'")[0], current["cfn"]].update({name: cost for name, cost in costs if name in EVENTS})
    return {pair: +costs for pair, costs in calls.items() if +costs and "(below main)" not in pair and "_start" not in pair}


def under_callgrind(sear, program, *caches):
    need("valgrind")
    done = natively(sear, "valgrind", "-q", "--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes", *caches,
                    "--callgrind-out-file=theirs.out", program)
    assert done.returncode == 0, done.stderr
    return sear.folder / "theirs.out"


@pytest.mark.parametrize("flags, caches", [
    (("-O0",), DEFAULTS), ((), DEFAULTS), (("-O3", "-mavx2"), DEFAULTS), (("-DTAIL_CALLS",), DEFAULTS),
    ((), ("--I1=4096,2,32", "--D1=3072,3,128", "--LL=65536,1,64")),
    ((), ("--I1=2048,1,64", "--D1=1024,16,64", "--LL=262144,8,256")),
], ids=["unoptimised", "plain", "vectors", "tail calls", "lines of three sizes", "one set"])
def test_every_event_is_callgrinds(sear, modelled, flags, caches):
    need_cpu("avx2" if "-mavx2" in flags else "")
    program = modelled(*flags)
    theirs = totals_in(under_callgrind(sear, program, *caches))
    # Valgrind reads the stack for each lane of a gather that is off.
    theirs["Dr"] -= 5 * 400 if "-mavx2" in flags else 0
    ours = simulate(sear, program, flags=[*BOTH, *([] if caches == DEFAULTS else caches)])["metrics"]
    assert {name: ours[name] for name in EVENTS} == {name: theirs[name] for name in EVENTS}


@pytest.mark.parametrize("flags", [(), ("--contexts", "instruction"), ("--hermetic", "--contexts", "none")])
def test_known_answers(sear, modelled, flags):
    report = simulate(sear, modelled("-DREPEATS"), flags=[*BOTH, *flags])
    # A return is a read, which misses if the function has evicted the stack.
    assert events(report.row("sweep"), "Dr D1mr DLmr Dw") == [3 * LINES + 1, 3 * LINES + 1, LINES, 3 * LINES]
    assert events(report.row("eight_ways"), "Dr D1mr") == [8001, 8]
    assert events(report.row("nine_ways"), "Dr D1mr DLmr") == [9001, 9000, 9]
    assert events(report.row("increments"), "Dr Dw D1mw DLmw") == [1, *[2 * (16 << 20) // 64] * 3]
    assert events(report.row("straddles"), "Dr D1mr DLmr") == [1001, 1001, 1000]
    assert events(report.row("alternates"), "Bi Bim Bc") == [1000, 1000, 1000]
    assert report.row("long_code")["I1mr"] == pytest.approx(10 * 7000 * 7 / 64, abs=20)
    assert events(report.row("copies"), "Dr Dw DLmr DLmw") == [64001, 64000, 1000, 1000]
    assert events(report.row("fills_backwards"), "Dw DLmw") == [8000, 1000]
    total = report["metrics"]
    assert total["estimated_cycles"] == (report["total"] + 10 * sum(events(total, "I1mr D1mr D1mw Bcm Bim"))
                                         + 100 * sum(events(total, "ILmr DLmr DLmw")))
    assert report["total"] == count(sear, modelled("-DREPEATS"))["total"]


def test_a_long_run_is_simulated_whole_and_in_order(sear, modelled):
    report = simulate(sear, modelled("-DLONG", "-DCRASHES"), status=128 + signal.SIGSEGV)
    assert events(report.row("goes_round"), "D1mr Bc Bi Bim") == [5_000_000] * 4


def test_only_the_lanes_that_are_on_touch_memory(sear, modelled):
    need_cpu("avx2")
    report = simulate(sear, modelled("-mavx2"))
    assert report.row("gathers")["DLmr"] == pytest.approx(3 * 400, abs=2)
    assert events(report.row("masked"), "Dw D1mw") == [2000, 1000]


def test_avx512_masks_and_scatters(sear, modelled):
    need_cpu("avx512f")
    report = simulate(sear, modelled("-mavx512f"))
    assert events(report.row("scatters"), "Dw DLmw") == [4 * 400, 4 * 400]
    assert events(report.row("masked_512"), "Dw DLmw") == [1000, 1000]


def test_a_crash_keeps_what_completed(sear, modelled):
    report = simulate(sear, modelled("-DCRASHES"), status=128 + signal.SIGSEGV)
    assert events(report.row("crashes"), "Dw DLmw Dr") == [2, 2, 0]


def test_a_region_finds_the_caches_as_the_program_left_them(sear, modelled):
    whole = simulate(sear, modelled()).row("sort")
    inside = simulate(sear, modelled(), flags=[*BOTH, "--region", "sort"])
    assert {name: inside["metrics"][name] for name in EVENTS} == {name: whole[name] for name in EVENTS}
    assert whole["DLmr"] == 0 < whole["D1mr"]


def test_each_process_and_thread_has_its_own_model(sear, modelled, build):
    once = simulate(sear, modelled()).row("sweep")
    twice = simulate(sear, "sh", "-c", f"{modelled()} & {modelled()}; wait").row("sweep")
    assert events(twice, "Dr D1mr DLmr Bc") == [2 * value for value in events(once, "Dr D1mr DLmr Bc")]
    threads = simulate(sear, build("translated/swept_by_threads.c")).row("sweep")
    assert events(threads, "Dw D1mw DLmw") == [4 * 200 * LINES, 4 * 200 * LINES, 4 * LINES]


def test_a_thread_counts_a_path_that_another_has_made_hot(sear, build):
    report = simulate(sear, build("translated/paths_of_threads.c"))
    assert events(report.row("rare"), "calls Dw Dr") == [2000] * 3


def test_signals_neither_add_accesses_nor_lose_them(sear, build):
    report = simulate(sear, build("translated/swept_by_threads.c"), "with a timer")
    assert events(report.row("sweep"), "Dw Dr Bc") == [4 * 200 * LINES, 4 * 200, 4 * 200 * LINES]
    assert report.row("tick")["Dw"] == report.row("tick")["calls"] > 0


@pytest.mark.once
def test_a_program_that_outgrows_the_model_runs_on(sear, build):
    done = sear.run("count", "--branch-sim", "--contexts", "none", build("translated/many_calls.c"), status=125)
    assert done.stdout == "returned\n" and "more code than the simulation has room for" in done.stderr


def test_each_simulation_alone(sear, modelled):
    both = simulate(sear, modelled())["metrics"]
    for flag, names in [("--cache-sim", EVENTS[:8]), ("--branch-sim", EVENTS[8:])]:
        alone = simulate(sear, modelled(), flags=[flag])["metrics"]
        assert {name: alone[name] for name in EVENTS if name in alone} == {name: both[name] for name in names}


def test_every_view_has_the_events_and_says_that_they_are_modelled(sear, modelled):
    need("callgrind_annotate")
    report = simulate(sear, modelled())
    assert "modelled, not measured" in report.done.stderr
    for words in [["report"], ["annotate", "nine_ways"], ["export", "-f", "html", "-o", "-"],
                  ["export", "-f", "svg", "-o", "-", "--metric", "D1mr"]]:
        text = sear.run(words[0], "count.sear", *words[1:]).stdout
        assert "modelled" in text and "D1mr" in text, words
    for grouping in ["line", "instruction"]:
        rows = sear.report("count.sear", "--by", grouping, *ALL_ROWS)["rows"]
        assert [sum(row[name] for row in rows) for name in EVENTS] == events(report["metrics"], " ".join(EVENTS))
    listing = json.loads(sear.run("annotate", "count.sear", "nine_ways", "--format", "json").stdout)
    assert all(max(row["D1mr"] for row in listing[side]) == 9000 for side in ["lines", "instructions"])
    sear.run("export", "count.sear", "-f", "callgrind", "-o", "ours.out")
    assert totals_in(sear.folder / "ours.out") == {
        "Ir": report["total"], **{name: report["metrics"][name] for name in ["estimated_cycles", *EVENTS]}}
    assert re.search(r"^ *9,000 .*nine_ways", tool("callgrind_annotate", "--show=D1mr", "--sort=D1mr", "--threshold=100",
                                                   sear.folder / "ours.out"), re.MULTILINE)


@pytest.mark.parametrize("contexts", ["function", "instruction", "none"])
def test_a_metric_weighs_tables_and_stacks(sear, modelled, contexts):
    whole = simulate(sear, modelled(), flags=[*BOTH, "--contexts", contexts])
    report = sear.report("count.sear", "--metric", "bim")
    assert (report["metric"], report["total"], report["metrics"]["instructions"]) == ("Bim", 1000, whole["total"])
    assert [(row["name"], row["self"]) for row in report["rows"] if row["self"]] == [("alternates", 1000)]
    stacks = sear.stacks("count.sear", "--metric", "D1mr")
    assert sum(stacks.values()) == whole["metrics"]["D1mr"]
    (stack, misses), = [(stack, cost) for stack, cost in stacks.items() if "nine_ways" in stack[-1]]
    assert misses == 9000 and ("run" in stack) == (contexts != "none")
    refusal = sear.error("report", "count.sear", "--metric", "L2")
    assert "only by instructions, iterations, estimated_cycles, D1mr" in refusal and "--cache-sim" not in refusal


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_events_of_each_call_are_callgrinds(sear, modelled, level):
    program = modelled(level, name="modelled_calls")
    theirs = calls_in(under_callgrind(sear, program, *DEFAULTS))
    simulate(sear, program)
    for metric in ["instructions", "Bim"]:
        sear.run("export", "count.sear", "-f", "callgrind", "-o", "ours.out", "--metric", metric)
        assert calls_in(sear.folder / "ours.out") == theirs
    assert theirs["misses", "relay"]["D1mr"] >= 16384
    for event in ["D1mr", "Bcm"]:
        for recording in ["count.sear", "theirs.out"]:
            report = sear.report(recording, "--metric", event, *ALL_ROWS)
            for name in ["walk", "relay", "even", "odd", "tree", "leaves"]:
                assert report.row(name)["total"] == sum(costs[event] for (_, callee), costs in theirs.items() if callee == name)


@pytest.mark.parametrize("contexts", ["function", "instruction"])
def test_misses_stand_under_the_caller_that_caused_them(sear, modelled, contexts):
    whole = simulate(sear, modelled(name="modelled_calls"), flags=[*BOTH, "--contexts", contexts])
    stacks = sear.stacks("count.sear", "--metric", "DLmr")
    assert sum(stacks.values()) == whole["metrics"]["DLmr"]
    assert {stack[-3]: cost for stack, cost in stacks.items() if stack[-2:] == ("relay", "walk")} == {"hits": 1, "misses": 16384}
    assert all("run" in stack for stack in stacks)
    hidden = sear.stacks("count.sear", "--metric", "DLmr", "--hide", "relay")
    assert [cost for stack, cost in hidden.items() if stack[-2:] == ("misses", "walk")] == [16384]
    callers = sear.report("count.sear", "--metric", "DLmr", "--callers", "relay")
    assert (callers.row("hits")["total"], callers.row("misses")["total"]) == (1, 16384)


def test_a_region_cuts_the_events_of_calls(sear, modelled):
    simulate(sear, modelled(name="modelled_calls"), flags=[*BOTH, "--region", "relay"])
    report = sear.report("count.sear", "--metric", "DLmr", *ALL_ROWS)
    assert [report.row(name)["total"] for name in ["run", "hits", "misses", "walk"]] == [16385, 1, 16384, 16385]


def test_events_add_up_through_stubs_and_by_thread(sear, build):
    whole = simulate(sear, build("translated/swept_by_threads.c"), "with a timer")
    sear.run("export", "count.sear", "-f", "callgrind", "-o", "ours.out")
    calls = calls_in(sear.folder / "ours.out")
    for event in ["Dr", "Bi"]:
        report = sear.report("count.sear", "--metric", event, *ALL_ROWS)
        main = report.row("main")
        assert main["total"] == main["self"] + sum(costs[event] for (caller, _), costs in calls.items() if caller == "main") > 0
    for grouping in ["thread", "process"]:
        rows = sear.report("count.sear", "--by", grouping, *ALL_ROWS)["rows"]
        assert [sum(row[name] for row in rows) for name in EVENTS] == events(whole["metrics"], " ".join(EVENTS))
    rows = sear.report("count.sear", "--by", "thread", *ALL_ROWS)["rows"]
    assert sum(row["D1mw"] >= 200 * LINES for row in rows) == 4


def test_a_recording_without_the_events_of_calls_has_no_totals(sear, modelled):
    shutil.copy(ROOT / "tests" / "fixtures" / "count-simulated-v1.sear", sear.folder / "old.sear")
    simulate(sear, modelled())
    sear.run("merge", "old.sear", "count.sear", "-o", "sum.sear")
    for name in ["old.sear", "sum.sear"]:
        report = sear.report(name, "--metric", "D1mr")
        assert {row["total"] for row in report["rows"]} == {None}
        assert sum(sear.stacks(name, "--metric", "D1mr").values()) == report["total"] > 0
        assert "lacks the cost of calls" in sear.run("report", name, "--metric", "D1mr", "--tree").stdout


def test_views_that_need_the_contexts_of_a_metric_say_that_they_are_estimated(sear, modelled):
    simulate(sear, modelled())
    for estimated, words in [
            (True, ["total", "--focus", "run"]), (True, ["export", "-f", "folded", "-o", "-"]),
            (True, ["report", "--tree", "--format", "csv"]), (True, ["query", "SELECT * FROM functions", "--focus", "run"]),
            (False, ["total"]), (False, ["report", "--format", "csv"]), (False, ["export", "-f", "callgrind", "-o", "-"])]:
        done = sear.run(words[0], "count.sear", *words[1:], "--metric", "D1mr")
        assert ("paths to it is estimated" in done.stderr) == estimated, words
    for estimated, words in [(True, ["--tree"]), (True, ["--focus", "run"]), (True, ["--by", "category"]),
                             (False, ["--by", "module"]), (False, [])]:
        assert sear.report("count.sear", "--metric", "D1mr", *words)["estimated"] == estimated, words
        assert ("paths to it is estimated" in sear.run("report", "count.sear", "--metric", "D1mr", *words).stdout) == estimated, words


def test_a_callgrind_file_keeps_its_model(sear, modelled):
    simulate(sear, modelled())
    sear.run("export", "count.sear", "-f", "callgrind", "-o", "ours.out")
    assert "estimated_cycles, modelled" in sear.run("report", "ours.out", "--metric", "estimated_cycles").stdout
    sear.run("diff", "count.sear", "ours.out", "--metric", "estimated_cycles", "--fail-above", "0%")
    head = ("# callgrind format\ndesc: I1 cache: 32768 B, 64 B, 8-way associative\n"
            "desc: D1 cache:   49152 B, 64 B, 12-way associative\ndesc: LL cache: 1048576 B, 64 B, direct-mapped\n")
    for name, event in [("theirs.out", "D1mr"), ("plain.out", "other")]:
        (sear.folder / name).write_text(f"{head}events: Ir {event}\nfn=main\n1 10 2\n")
    assert sear.report("theirs.out")["run"]["modelled_caches"] == "I1=32768,8,64 D1=49152,12,64 LL=1048576,1,64"
    assert sear.report("plain.out")["run"]["modelled_caches"] is None
    assert "different models" in sear.error("diff", "count.sear", "theirs.out", "--metric", "D1mr", "--fail-above", "1%")


def test_a_diff_judges_a_metric_only_under_one_model(sear, modelled):
    for name, program, flags in [("old", modelled(), BOTH), ("new", modelled("-DREPEATS"), BOTH),
                                 ("small", modelled(), [*BOTH, "--D1=16K,4,64"]), ("half", modelled(), BOTH[:1])]:
        sear.run("count", "--tag", name, *flags, program)
    gate = ["--fail-above", "1%"]
    sear.run("diff", "old", "new", *gate)
    assert "copies" in sear.run("diff", "old", "new", "--metric", "Dr", *gate, status=1).stdout
    assert "caches differ: I1=32768,8,64 D1=32768,8,64" in sear.run("diff", "old", "small").stdout
    assert "different models" in sear.error("diff", "old", "small", "--metric", "D1mr", *gate)
    assert "different models" in sear.error("diff", "old", "half", "--metric", "estimated_cycles", *gate)
    sear.run("diff", "old", "half", "--metric", "D1mr", *gate)
    assert "its modelled caches are I1=32768,8,64 D1=16384,4,64" in sear.error("merge", "old", "small", "-o", "sum.sear")
    assert "only some of the counts simulate branches" in sear.error("merge", "old", "half", "-o", "sum.sear")


@pytest.mark.parametrize("given, nearest", [
    ("--D1=30000,8,64", "--D1=32768,8,64"), ("--D1=48K,8,64", "--D1=49152,6,64"), ("--I1=32768,8,60", "--I1=32768,8,64"),
    ("--LL=8M,0,64", "--LL=8388608,1,64"), ("--LL=99999999999999999999,16,64", "--LL=268435456,16,64"),
    ("--D1=0,8,64", "--D1=256,4,64"), ("--LL=8M", "--LL=8388608,16,64"), ("--D1=-1,8,64", "--D1=32768,8,64"),
])
def test_a_bad_geometry_names_the_nearest_valid_one(sear, given, nearest):
    assert nearest in sear.error("count", given, "true", status=125)
    sear.run("count", nearest, "true")


def test_other_engines_refuse(sear):
    assert "has no --cache-sim" in sear.error("count", "--engine", "callgrind", "--cache-sim", "true", status=125)


@pytest.mark.parametrize("ending", ["spins", "sleeps", "is joined"])
def test_a_thread_that_is_killed_before_its_log_is_simulated_is_noted(sear, build, ending):
    report = simulate(sear, build("translated/outlives_main.c"), ending)
    assert report.says("1 thread was cut off while running") == (ending == "spins")
