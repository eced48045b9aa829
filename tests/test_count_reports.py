"""Reports and exports of counts whose every number is known."""

import csv
import io
import json
import re

import pytest
import viewer_checks as viewers
from count_model import Run, parser_run, random_run

CONTEXTS = ["instruction", "function", "none"]
TOTAL = 140


def costs(report):
    return [(row["name"], row["self"], row["total"], row["calls"]) for row in report["rows"]]


def query(sear, text):
    return json.loads(sear.run("query", text, "-f", "json").stdout)


@pytest.mark.parametrize("contexts", CONTEXTS)
def test_functions_callers_and_callees(sear, contexts):
    parser_run().save(sear, "a.sear", contexts)
    report = sear.report()
    assert [report[key] for key in ["kind", "metric", "total", "metrics"]] == [
        "count", "instructions", TOTAL, {"iterations": 640}]
    assert costs(report) == [("copy", 80, 80, 4), ("parse", 35, 110, 3), ("peek", 15, 15, None), ("main", 10, 140, 1)]
    assert [row["iterations"] for row in report["rows"]] == [640, 0, 0, 0]
    assert costs(sear.report("--callers", "copy")) == [("parse", 0, 60, 3), ("main", 0, 20, 1)]
    assert costs(sear.report("--callers", "parse")) == [("main", 0, 110, 1), ("parse", 0, 0, 2)]
    assert costs(sear.report("--callers", "peek")) == [("parse", 0, 15, None)]
    assert costs(sear.report("--callees", "main")) == [("parse", 0, 110, 1), ("copy", 0, 20, 1)]
    assert [row["self"] for row in sear.report("--by", "instruction")["rows"]] == [80, 30, 15, 8, 3, 2, 1, 1]
    for grouping in ["module", "thread", "process"]:
        assert costs(sear.report("--by", grouping)) == [("app", TOTAL, TOTAL, None)]
    first = next(csv.DictReader(io.StringIO(sear.run("report", "-f", "csv").stdout)))
    assert (first["calls"], first["iterations"]) == ("4", "640")
    lines = sear.run("report").stdout.split("\n\n")[1].splitlines()
    assert [line.split()[:6] for line in lines[:2]] == [
        ["Self", "Total", "Instructions", "Calls", "Iterations", "Function"], ["57.1%", "57.1%", "80", "4", "640", "copy"]]


@pytest.mark.parametrize("contexts", CONTEXTS)
def test_a_total_is_exact_or_marked_as_a_bound(sear, contexts):
    exact = bounds = split = 0
    for seed in range(24):
        run = random_run(seed)
        run.save(sear, "a.sear", contexts)
        for grouping, key in [("function", lambda name, line: name), ("line", lambda name, line: (name, line))]:
            own, total = run.truth(key)
            rows = {key(row["name"], row["line"]): row for row in sear.report("--by", grouping)["rows"]}
            assert rows.keys() == total.keys()
            for name, row in rows.items():
                assert row["self"] == own[name]
                assert row["calls"] == (run.calls()[name] or None)
                if "self_in_calls" in row:
                    assert [row["self_in_calls"], row["total_in_calls"]] == run.cost_in_calls(name), (seed, row)
                    split += 1
                is_bound = row.get("total_is_bound", False)
                assert total[name] <= row["total"] <= (sum(own.values()) if is_bound else total[name]), (seed, row)
                bounds, exact = bounds + is_bound, exact + (not is_bound)
    assert split > 24 and exact > bounds / 2 and (bounds == 0) == (contexts == "instruction")


def test_trees_come_from_contexts(sear):
    parser_run().save(sear, "a.sear")
    assert costs(sear.report("--tree")) == [
        ("main", 10, 140, 1), ("parse", 50, 110, 3), ("copy", 60, 60, 3), ("copy", 20, 20, 1)]
    assert "inlined code counts in" in sear.run("report", "--tree").stdout
    assert sear.stacks()[("main", "parse", "parse", "copy")] == 20
    assert costs(sear.report("--focus", "parse")) == [("copy", 60, 60, 3), ("parse", 50, 110, 3), ("main", 0, 110, None)]
    assert "by function" in sear.error("report", "--by", "line", "--focus", "parse")
    assert "--from" in sear.error("report", "--from", "1s")
    assert "pprof" in sear.error("export", "-o", "a.pftrace")


def test_without_contexts_nothing_is_made_up(sear):
    parser_run().save(sear, "a.sear", "none")
    tree = sear.report("--tree")
    assert costs(tree) == costs(sear.report("--sort", "total")) and tree.row("main")["total"] == TOTAL
    assert {row["depth"] for row in tree["rows"]} == {0} and tree.says("totals overlap")
    assert costs(sear.report("--tree", "--min-share", "60")) == costs(sear.report("--tree", "--top", "2")) == costs(tree)[:2]
    assert "calls but no stacks" in sear.run("report", "--tree").stdout
    assert "<title>main [without calls]: 10 instructions" in sear.run("export", "-f", "svg").stdout
    assert query(sear, "SELECT sum(self) AS own, count(total) AS totals FROM stacks") == [{"own": TOTAL, "totals": 0}]
    assert "no stacks" in sear.error("report", "--focus", "parse")
    assert "direct callers" in sear.error("report", "--callers", "copy", "--tree")


@pytest.mark.once
@pytest.mark.parametrize("name", ["out.json.gz", "out.pb.gz", "out.speedscope.json", "out.folded"])
def test_without_contexts_no_viewer_takes_a_self_cost_for_a_total(sear, name):
    parser_run().save(sear, "a.sear", "none")
    assert "no stacks" in sear.run("export", "-o", name).stderr
    assert viewers.CHECKS[name](sear.folder / name) == (TOTAL, {
        f"{function} [without calls]": cost for function, cost in [("copy", 80), ("parse", 35), ("peek", 15), ("main", 10)]})


@pytest.mark.parametrize("sides", [("none", "function"), ("instruction", "none"), ("none", "none")])
def test_the_graph_of_a_diff_has_stacks_only_if_both_sides_do(sear, sides):
    parser_run().save(sear, "a.sear", sides[0])
    parser_run(work=17).save(sear, "b.sear", sides[1])
    boxes = re.findall(r"<title>(\w+) \[without calls\]: (\d+) → (\d+)", sear.run("diff", "a.sear", "b.sear", "-f", "svg").stdout)
    assert boxes == [("copy", "80", "80"), ("parse", "35", "56"), ("peek", "15", "15"), ("main", "10", "10")]


def test_a_file_without_calls_has_no_totals(sear):
    (sear.folder / "cachegrind.out").write_text("events: Ir\nfl=app.c\nfn=main\n1 5\nfn=copy\n2 30\n")
    sear.run("import", "cachegrind.out", "-o", "a.sear")
    report = sear.report()
    assert costs(report) == [("copy", 30, None, None), ("main", 5, None, None)] and report.says("no calls")
    assert re.search(r"14.3% +\? +5 +main", sear.run("report").stdout)
    assert [row["total"] for row in csv.DictReader(io.StringIO(sear.run("report", "-f", "csv").stdout))] == ["", ""]
    assert query(sear, "SELECT total FROM functions UNION SELECT total FROM lines") == [{"total": None}]
    assert json.loads(sear.run("annotate", "main", "-f", "json").stdout)["total"] is None
    assert sear.report("--by", "thread")["rows"][0]["total"] == 35
    for words in [("report", "--tree"), ("report", "--sort", "total"), ("report", "--callers", "copy"),
                  ("diff", "a.sear", "a.sear", "--sort", "total")]:
        assert "has no calls" in sear.error(*words)
    parser_run().save(sear, "b.sear")
    assert {row["old_total"] for row in json.loads(sear.run("diff", "a.sear", "b.sear", "-f", "json").stdout)["rows"]} == {None}


@pytest.mark.parametrize("contexts", CONTEXTS)
def test_the_calls_of_a_partly_inlined_function_have_their_own_cost(sear, contexts):
    run = Run()

    def step(*outer):
        run.execute((*outer, ("step", 2)), 9)
        run.call((*outer, ("step", 3)), "copy", lambda: run.execute((("copy", 2),), 20))

    def main():
        for _ in range(5):
            step(("main", 2))
        for _ in range(2):
            run.call((("main", 3),), "step", step)

    run.call(None, "main", main)
    run.save(sear, "a.sear", contexts)
    keys = ["self", "total", "calls", "self_in_calls", "total_in_calls"]
    report = sear.report()
    assert [report.row("step")[key] for key in keys] == [70, 210, 2, 20, 60]
    assert [row["name"] for row in report["rows"] if "self_in_calls" in row] == ["step"]
    assert query(sear, f"SELECT {', '.join(keys)} FROM functions WHERE self_in_calls") == [dict(zip(keys, [70, 210, 2, 20, 60]))]
    rows = csv.DictReader(io.StringIO(sear.run("report", "-f", "csv").stdout))
    assert [(row["self_in_calls"], row["total_in_calls"]) for row in rows] == [("", ""), ("20", "60"), ("", "")]
    assert re.search(r" 70 +2 +20 +step", sear.run("report").stdout)
    assert re.search(r" 210 +2 +60 +step", sear.run("report", "--sort", "total").stdout)
    assert "2 calls, with 20 of its own cost" in sear.run("annotate", "step").stdout


@pytest.mark.parametrize("contexts", CONTEXTS)
def test_callgrind_annotate_counts_recursion_once(sear, contexts):
    parser_run().save(sear, "a.sear", contexts)
    sear.run("export", "-o", "cg.a.out")
    path = sear.folder / "cg.a.out"
    assert viewers.callgrind_costs(path) == (TOTAL, {"copy": 80, "parse": 50, "main": 10})
    assert viewers.callgrind_costs(path, "--inclusive=yes")[1] == {"copy": 80, "parse": 110, "main": 140}
    assert costs(sear.report("cg.a.out")) == [("copy", 80, 80, 4), ("parse", 50, 110, 3), ("main", 10, 140, 0)]


@pytest.mark.once
@pytest.mark.parametrize("name", ["out.json.gz", "out.pb.gz", "out.speedscope.json"])
def test_viewers_get_counts_beyond_32_bits(sear, name):
    scale = 10**9
    parser_run().save(sear, "a.sear", scale=scale)
    sear.run("export", "-o", name)
    assert viewers.CHECKS[name](sear.folder / name) == (
        TOTAL * scale, {"copy": 80 * scale, "parse": 50 * scale, "main": 10 * scale})


def test_settings_regions_and_merging(sear):
    parser_run().save(sear, "a.sear", marked_region="70 hot loop", cpu_profile="x86-64-v3", hermetic=1, region="main")
    parser_run().save(sear, "b.sear", marked_region="7 hot loop", incomplete=1)
    text = sear.run("report", "a.sear").stdout
    for words in ["hot loop: 70 instructions, 50.0%", "CPU x86-64-v3, hermetic", "inside main"]:
        assert words in text
    sear.run("merge", "a.sear", "b.sear")
    report = sear.report("merged.sear")
    assert costs(report)[:2] == [("copy", 160, 160, 8), ("parse", 70, 220, 6)]
    assert report["regions"] == [{"name": "hot loop", "total": 77}]
    assert report["incomplete"] and report.says("not counted") and report.says("cpu_profile")
    parser_run().save(sear, "c.sear", "none")
    assert "contexts" in sear.error("merge", "a.sear", "c.sear")
