"""Reports of recordings whose every number is known."""

import csv
import io
import os
import re
import shutil
import unicodedata

import pytest
from format_writer import Recording
from known import HOSTILE, with_functions
from harness import ROOT


def costs(report, *fields):
    return [tuple(row[field] for field in ["name", *fields, "self", "total"]) for row in report["rows"]]


def test_by_function(known):
    report = known.report()
    assert {key: report[key] for key in ["kind", "metric", "total", "lost", "stacks"]} == {
        "kind": "sample", "metric": "samples", "total": 100, "lost": 25,
        "stacks": {"complete": 90, "inferred": 2, "cut": 8}}
    assert costs(report) == [("parse", 40, 85), ("peek", 30, 30), ("copy", 28, 28), ("main", 2, 92)]
    assert report["rows"][0] == {"name": "parse", "module": "app", "file": "/src/app.c", "line": 10,
                                 "self": 40, "total": 85, "calls": None}
    assert known.report("--sort", "total", "--top", "2").names() == ["main", "parse"]


def test_other_groupings(known):
    assert costs(known.report("--by", "line"), "line") == [
        ("parse", 11, 40, 55), ("peek", 21, 30, 30), ("copy", None, 28, 28), ("main", 2, 2, 92), ("parse", 12, 0, 30)]
    assert costs(known.report("--by", "MODULE")) == [("app", 72, 92), ("libc.so", 28, 28)]
    assert costs(known.report("--by=thread"), "pid", "tid") == [("first", 11, 11, 70, 70), ("second", 20, 22, 30, 30)]


def test_tree(known):
    assert costs(known.report("--tree"), "depth") == [
        ("main", 0, 0, 90), ("parse", 1, 40, 85), ("peek", 2, 30, 30), ("copy", 2, 15, 15), ("copy", 1, 5, 5),
        ("[cut stack]", 0, 0, 8), ("copy", 1, 8, 8), ("[inferred stack]", 0, 0, 2), ("main", 1, 2, 2)]
    lines = known.run("report", "--tree", "--min-share", "6%").stdout.split("\n\n")[1].splitlines()
    assert [re.split(r"  +(app|libc)", line[24:])[0] for line in lines[1:-1]] == [
        "├ main", "│ parse (recursive)", "│ ├ peek", "│ └ copy", "└ [cut stack]", "  copy"]
    assert lines[-1].startswith("3 more")


def test_callers(known):
    assert costs(known.report("--callers", "copy")) == [("parse", 0, 15), ("[cut stack]", 0, 8), ("main", 0, 5)]
    assert costs(known.report("--callers", "pars")) == [("main", 0, 85)]
    assert costs(known.report("--callers", "peek", "--tree"), "depth") == [
        ("peek", 0, 0, 30), ("parse", 1, 0, 30), ("main", 2, 0, 30)]
    assert "'parse', 'peek', 'copy'" in known.error("report", "--callers", "p")
    assert "absent" in known.error("report", "--callers", "absent")


@pytest.mark.parametrize("flags, total", [
    ("--thread first", 70), ("--thread 22", 30), ("--thread First,22", 100), ("--process helper", 30),
    ("--process 11", 70), ("--process app --thread second", 0), ("--from 200ms --to 0.4", 45),
    ("--from 0.5s", 10), ("--focus ^pe", 30), ("--ignore copy|peek", 42), ("--focus parse --ignore peek", 55),
])
def test_filters(known, flags, total):
    report = known.report(*flags.split())
    assert report["total"] == sum(row["self"] for row in report["rows"]) == total
    assert sum(known.stacks(*flags.split()).values()) == total


def test_match_keeps_the_total(known):
    report = known.report("--match", "^p")
    assert report.names() == ["parse", "peek"] and report["total"] == 100


def test_head(known):
    text = known.run("report").stdout
    assert "90.0% whole, 2.0% inferred, 8.0% cut, 20.0% lost" in text
    assert "100 at 1000 Hz" in text and "25 samples were lost" in text and "\033" not in text


def test_csv(known):
    assert known.run("report", "-f", "csv", "--top", "3", env={"LC_ALL": "fr_FR.UTF-8"}).stdout == (
        "name,module,file,line,self,total,calls\nparse,app,/src/app.c,10,40,85,\n"
        "peek,app,/src/app.c,20,30,30,\ncopy,libc.so,,,28,28,\n")


def test_folded(known):
    known.run("export", "-o", "out.folded")
    assert sorted((known.folder / "out.folded").read_text().splitlines()) == [
        "[cut stack];copy 8", "[inferred stack];main 2", "main;copy 5", "main;parse;copy 15",
        "main;parse;parse;parse 40", "main;parse;peek 30"]
    assert known.stacks("--threads")["first (11)", "main", "parse", "peek"] == 30


def test_the_newest_recording_is_the_default(known):
    Recording().save(known, "older.sear")
    os.utime(known.folder / "older.sear", (0, 0))
    assert "reading made.sear" in known.run("report").stderr


@pytest.mark.parametrize("folded, symbols", [
    ("List.map", ["l_List_map", "l_List_map___redArg___lam__0", "l_List_map___at___00f_spec__0", "lp_p_List_map.cold"]),
    ("«a b».c", ["l_a_x20b_c", "l_a_x20b_c___boxed"]),
    ("ns::f", ["_ZN2ns1fIiEEvT_", "_ZN2ns1fIlEEvT_.cold", "_ZZN2ns1fIiEEvT_ENKUlvE_clEv", "_ZZN2ns1fEvENK3$_0clEv"]),
    ("A::operator<<", ["_ZN1AIiElsEi", "_ZN1AIlElsIcEEvT_"]),
    ("mycrate::foo", ["_RINvCs1234_7mycrate3foomE", "_RNCNvCs1234_7mycrate3foo0B3_",
                      "_ZN7mycrate3foo28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE"]),
    ("work", ["work", "work.constprop.0", "work.part.1.cold"]),
])
def test_fold(sear, folded, symbols):
    with_functions(sear, dict(zip(symbols, sear.run("demangle", *symbols).stdout.splitlines())))
    assert len(sear.report()["rows"]) == len(symbols)
    assert costs(sear.report("--fold")) == [(folded, len(symbols), len(symbols))]


def test_names_stay_text(sear):
    with_functions(sear, {name: name for name in HOSTILE})
    assert set(sear.report().names()) == {name.replace("\udcff", "\ufffd") for name in HOSTILE}
    rows = list(csv.DictReader(io.StringIO(sear.run("report", "-f", "csv").stdout)))
    assert len(rows) == len(HOSTILE) and {"'=1+1", 'a,"b";c'} <= {row["name"] for row in rows}
    assert [len(stack) for stack in sear.stacks()] == [1] * len(HOSTILE)
    for words in [["report"], ["report", "-f", "csv"], ["export", "-f", "folded"]]:
        assert not re.search("[\033\007\udcff\u202e]", sear.run(*words).stdout)


@pytest.mark.parametrize("columns", [40, 60, 80, 132])
@pytest.mark.parametrize("flags", ["", "--tree", "--by line", "--by module", "--by thread"])
def test_text_fits_the_terminal(sear, columns, flags):
    with_functions(sear, {name: name for name in HOSTILE})
    for line in sear.run("report", *flags.split(), env={"COLUMNS": str(columns)}).stdout.splitlines():
        assert sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line) <= columns, line


@pytest.mark.parametrize("words", [["report", "roofline.sear"], ["diff", "roofline.sear", "roofline.sear"],
                                   ["diff", "base", "head"], ["list", "tags"]])
def test_wide_tables_fit_80_columns(sear, words):
    (sear.folder / ".sear").mkdir()
    for fixture, name in [("roofline-modelled", "roofline"), ("count", ".sear/base"), ("count-simulated", ".sear/head")]:
        shutil.copy(ROOT / "tests" / "fixtures" / f"{fixture}-v1.sear", sear.folder / f"{name}.sear")
    lines = sear.run(*words, env={"COLUMNS": "80"}).stdout.splitlines()
    assert len(lines) >= 3 and max(map(len, lines)) <= 80


@pytest.mark.parametrize("length", [30, 300])
@pytest.mark.parametrize("words", [["report", "new.sear"], ["report", "new.sear", "--tree"], ["diff", "old.sear", "new.sear"],
                                   ["query", "new.sear", "SELECT name AS Function, module AS Module FROM functions"]])
def test_a_pipe_gets_whole_names_in_aligned_columns(sear, words, length):
    names = ["short", "x" * length]
    for file, cost in [("old.sear", 1), ("new.sear", 1000)]:
        made = Recording(rate_hz=1000, exit_status=0)
        module = made.add("MODS", path="/lib/libwork.so")
        for name in names:
            made.sample([made.location((made.function(module, name), 0))], cost)
        made.save(sear, file)
    lines = sear.run(*words).stdout.splitlines()
    title = next(line for line in lines if "Function" in line)
    for name in names:
        row = next(line for line in lines if name in line)
        assert row[title.index("Function"):].lstrip("├└ ").startswith(name)
        assert row.index("libwork.so") == title.index("Module")


def test_long_names_lose_their_arguments_first(sear):
    name = "std::tree<std::pair<int const, std::vector<int> >, std::less<int> >::find(int const&, char*) const"
    with_functions(sear, {name: name})
    assert "std::tree<…>::find(…) const\n" in sear.run("report", env={"COLUMNS": "60"}).stdout


def test_a_recording_of_format_1_still_opens(sear):
    shutil.copy(ROOT / "tests" / "fixtures" / "sample-v1.sear", sear.folder)
    expected = (ROOT / "tests" / "fixtures" / "sample-v1.csv").read_text()
    done = sear.run("report", "-f", "csv", "sample-v1.sear")
    assert (done.stdout, done.stderr) == (expected, "")


def test_filters_select_stacks_by_how_they_end(known):
    assert known.stacks("--focus", r"\[cut stack\]") == {("[cut stack]", "copy"): 8}
    assert known.stacks("--focus", "inferred stack") == {("[inferred stack]", "main"): 2}
    assert known.report("--ignore", "cut stack|inferred stack")["total"] == 90
    assert known.report("--ignore", "stack")["total"] == 100


def test_lambdas_fold_into_a_function_with_a_plain_name(sear):
    made = Recording()
    module = made.add("MODS", path="/bin/app")
    closure = made.function(module, "main::{lambda()#1}::operator()() const", "/a.cpp", 9, "_ZZ4mainENKUlvE_clEv")
    main, namesake = made.function(module, "main", "/a.cpp", 7), made.function(module, "main", "/b.c", 1)
    made.sample([made.location((main, 8), (closure, 9))], 30)
    made.sample([made.location((main, 8))], 5)
    made.sample([made.location((namesake, 2))], 1)
    made.save(sear)
    assert [(row["name"], row["line"], row["self"], row["total"]) for row in sear.report("--fold")["rows"]] == [
        ("main", 7, 35, 35), ("main", 1, 1, 1)]


def test_an_empty_table_says_what_the_least_share_is_of(known):
    assert "No row has 99% of the whole run" in known.run("report", "--callers", "copy", "--tree", "--min-share", "99").stdout
    assert "No row matches" in known.run("report", "--match", "nothing", "--min-share", "99").stdout


def test_the_head_counts_no_exec_but_each_use_of_an_id(sear):
    made = Recording(exit_status=0)
    # The second is continued by an exec of each style, and later its id is used again.
    for pid, parent, start, end in [(5, 0, 0, 99), (6, 1, 10, 20), (6, 1, 20, 30), (6, 3, 30, 40), (6, 1, 50, 60)]:
        process = made.add("PROC", pid=pid, parent=parent, name="app", start_ns=start, end_ns=end)
        made.add("THRD", tid=pid, process=process, name="app", start_ns=start, end_ns=end)
    for start in [1, 70]:
        made.add("THRD", tid=9, process=1, name="worker", start_ns=start, end_ns=start + 5)
    made.save(sear)
    assert "5 threads in 3 processes" in sear.run("report").stdout


@pytest.mark.parametrize("pid, seen", [("", ", 2 threads with samples"), ("4/", ", 2 threads with samples"),
                                       ("{}/", ", 2 threads in 2 processes with samples")])
def test_perf_script_text_has_processes_only_if_it_names_them(sear, pid, seen):
    (sear.folder / "a.txt").write_text("".join(
        f"{name} {pid.format(tid)}{tid} 1.00{tid}000: 250000 cpu-clock: 1130 work+0x10 (/app)\n"
        for name, tid in [("sh", 4), ("app", 4), ("app", 5)]))
    text = sear.run("report", "a.txt").stdout
    assert seen in text and ("-F +pid" in text) == (not pid)
