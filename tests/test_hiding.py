"""--hide, --no-inline, and the wrappers that Lean's flame graphs and trees leave out."""

import json
import re

import pytest
import viewer_checks as viewers
from browsers import drive
from count_model import parser_run
from format_writer import Recording
from test_show import terminal  # noqa: F401
from traced import calls_of, instrumented, memory, paths_of, trace


def costs(report):
    return {row["name"]: (row["self"], row["total"]) for row in report["rows"]}


def test_a_hidden_function_gives_its_own_cost_to_the_line_that_called_it(known):
    assert known.stacks("--hide", "^parse$") == {
        ("main",): 40, ("main", "peek"): 30, ("main", "copy"): 20, ("[cut stack]", "copy"): 8, ("[inferred stack]", "main"): 2}
    assert costs(known.report("--hide", "copy", "--hide", "peek")) == {"parse": (85, 85), "main": (7, 92), "[hidden]": (8, 8)}
    lines = known.report("--hide", "copy|peek", "--by", "line")["rows"]
    assert {row["line"]: row["self"] for row in lines} == {11: 55, 12: 30, 2: 7, None: 8}
    assert known.stacks("--hide", "main")[("parse", "peek")] == 30
    everything = known.report("--hide", ".")
    assert costs(everything) == {"[hidden]": (100, 100)} and everything["stacks"] == known.report()["stacks"]
    assert "not a regular expression" in known.error("report", "--hide", "(")


def test_inlined_code_counts_in_its_holder(known):
    assert costs(known.report("--no-inline")) == {"parse": (70, 85), "copy": (28, 28), "main": (2, 92)}


def test_filters_see_hidden_frames(known):
    assert costs(known.report("--focus", "peek", "--no-inline")) == {"parse": (30, 30), "main": (0, 30)}
    assert costs(known.report("--ignore", "parse", "--hide", "parse|copy")) == {"main": (7, 7), "[hidden]": (8, 8)}


@pytest.mark.parametrize("words", [
    *(["export", "-f", name] for name in ["folded", "callgrind", "svg"]),
    ["report", "--tree"], ["report", "--callers", "copy"], ["diff", "made.sear", "made.sear", "-f", "svg"],
    ["query", "select name from functions where total > 0"]], ids=" ".join)
def test_every_reader_hides(known, words):
    assert "parse" in known.run(*words).stdout
    assert not re.search(r"(?<!--hide )parse\b|peek", known.run(*words, "--hide", "parse", "--no-inline").stdout)


@pytest.mark.once
def test_the_firefox_profiler_reads_shortened_stacks(known):
    known.run("export", "--hide", "parse", "-o", "out.json")
    assert viewers.firefox_summary(known.folder / "out.json")["total"] == 100
    assert "parse" not in viewers.node("firefox.mjs", known.folder / "out.json", "thread", "functions")


@pytest.mark.parametrize("contexts", ["instruction", "function", "none"])
def test_counts(sear, contexts):
    parser_run().save(sear, "a.sear", contexts)
    assert costs(sear.report("--no-inline")) == costs(sear.report("--hide", "peek")) == {
        "copy": (80, 80), "parse": (50, 110), "main": (10, 140)}
    if contexts == "none":
        assert "--hide cannot tell" in sear.error("report", "--hide", "copy")
        return
    report = sear.report("--hide", "copy", "--no-inline")
    assert costs(report) == {"parse": (110, 110), "main": (30, 140)} and calls_of(report) == {"parse": 3, "main": 1}
    assert calls_of(sear.report("--hide", "parse", "--no-inline", "--callers", "copy")) == {"main": 4}


def test_traces_and_their_heaps(sear, build):
    whole = trace(sear, "--allocs", instrumented(build, "calls.c"))
    report = sear.report("--hide", "^leaves$")
    assert calls_of(report) == {name: calls for name, calls in calls_of(whole).items() if name != "leaves"}
    assert report["total"] == whole["total"] == sum(row["self"] for row in report["rows"])
    assert report.row("leaf") == whole.row("leaf")
    assert paths_of(sear, "--hide", "^leaves$")["worker leaf"] == paths_of(sear)["worker leaves leaf"]
    assert len(memory(sear, "--show", "allocated")["rows"]) > 1
    [row] = memory(sear, "--show", "allocated", "--hide", ".")["rows"]
    assert "[hidden]" in json.dumps(row)


@pytest.fixture
def closures(sear):
    made = Recording()
    app = made.add("MODS", path="/bin/app")
    main, apply, boxed, work, inlined, leaf = (made.location((made.function(app, name), 0)) for name in [
        "main", "<apply/2>", "work [boxed, λ] (p)", "work [λ] (p)", "tiny [boxed] (p)", "leaf"])
    made.sample([main, apply], 5)
    made.sample([main, apply, boxed], 10)
    made.sample([main, apply, boxed, work], 40)
    made.sample([main, work, apply, boxed, work], 20)
    made.sample([main, apply, inlined, leaf], 25)
    made.save(sear)
    return sear


def test_trees_and_flame_graphs_leave_out_wrappers(closures):
    text = closures.run("report", "--tree").stdout
    assert re.findall(r"^ *[\d.]+% +([\d.]+)% +\d+ +[├└│ ]*(.*?) +app$", text, re.MULTILINE) == [
        ("15.0", "main"), ("60.0", "work [λ] (p) (recursive)"), ("0.0", "tiny (p)"), ("25.0", "leaf")]
    assert "--show-wrappers" in text
    for words in [["report", "--tree"], ["report", "--tree", "--callers", "leaf"], ["export", "-f", "svg"],
                  ["diff", "made.sear", "made.sear", "-f", "svg"]]:
        assert not re.search("apply/|boxed", closures.run(*words).stdout)
        assert "apply/2" in closures.run(*words, "--show-wrappers").stdout
    assert "<apply/2>, which is in 100.0%" in closures.run("report", "--tree", "--callers", "<apply/2>").stdout


def test_tables_and_data_keep_wrappers(closures):
    for words in [["report"], ["report", "--tree", "-f", "json"], ["report", "--tree", "-f", "csv"],
                  ["export", "-f", "folded"], ["export", "-f", "firefox"]]:
        text = closures.run(*words).stdout
        assert "apply/2" in text and "tiny [boxed]" in text


@pytest.mark.once
def test_the_page_leaves_wrappers_out_of_its_flame_graph_only(closures):
    closures.run("export", "-o", "out.html")
    start, inverted, shown = drive(closures, "key=i", "click=#showWrappers")
    assert [(box["row"], box["name"], box["percent"]) for box in start["boxes"]] == [
        (0, "all", 100), (1, "main", 100), (2, "work [λ] (p)", 60), (2, "tiny (p)", 25), (3, "leaf", 25)]
    assert [(box["name"], box["percent"]) for box in inverted["boxes"] if box["row"] == 1] == [
        ("work [λ] (p)", 60), ("leaf", 25), ("main", 15)]
    assert [(box["name"], box["percent"]) for box in shown["boxes"] if box["row"] == 1] == [
        ("work [λ] (p)", 60), ("leaf", 25), ("work [boxed, λ] (p)", 10), ("<apply/2>", 5)]
    assert "<apply/2>" in [row[-2] for row in start["functions"]]


@pytest.mark.once
def test_the_terminal_leaves_wrappers_out_of_its_tree_only(closures, terminal):  # noqa: F811
    assert "<apply/2>" in terminal.start()
    screen = terminal.shows("then its callees", "3")
    assert "tiny (p)" in screen and not re.search("apply/|boxed", screen)
