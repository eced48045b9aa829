"""SQL on recordings whose every number is known."""

import csv
import io
import json
import re
import sqlite3

from count_model import parser_run
from known import HOSTILE, with_functions


def rows(sear, sql, *words):
    return [tuple(row.values()) for row in json.loads(sear.run("query", *words, sql, "-f", "json").stdout)]


def test_tables_agree_with_the_report(known):
    for table, flags in [("functions", []), ("lines", ["--by", "line"])]:
        assert set(rows(known, f"select name, module, line, self, total from {table}")) == {
            (row["name"], row["module"], row["line"], row["self"], row["total"]) for row in known.report(*flags)["rows"]}
    assert rows(known, "select t.name, sum(weight), max(time_ns) from samples s join threads t on t.id = s.thread "
                "group by 1", "made.sear") == [("first", 70, 2 * 10**8), ("second", 30, 6 * 10**8)]
    assert rows(known, "select caller, total from edges where callee = 'copy' order by 2") == [
        ("main", 5), ("[cut stack]", 8), ("parse", 15)]
    paths = rows(known, """with recursive path(id, text, self) as (
        select id, name, self from stacks where parent is null union all
        select s.id, text || ';' || name, s.self from stacks s join path p on s.parent = p.id)
        select text, self from path where self""")
    assert {tuple(text.split(";")): cost for text, cost in paths} == known.stacks()
    assert rows(known, "select sum(self) from functions", "--thread", "second") == [(30,)]


def test_counts_and_the_exported_file(sear):
    parser_run().save(sear, "a.sear")
    sear.run("export", "-o", "a.sqlite")
    database = sqlite3.connect(sear.folder / "a.sqlite")
    sql = "select name, self, total, calls from functions order by self desc"
    assert database.execute(sql).fetchall() == rows(sear, sql) == [
        ("copy", 80, 80, 4), ("parse", 35, 110, 3), ("peek", 15, 15, None), ("main", 10, 140, 1)]
    assert database.execute("select name, metric, value from metrics").fetchall() == [("copy", "iterations", 640)]
    assert {name for name, in database.execute("select name from sqlite_master")} >= {
        "functions", "stacks", "samples", "calls", "allocations", "counters", "loops", "threads"}


def test_the_schema_and_its_examples(known):
    text = known.run("query").stdout
    assert text == known.run("query", "made.sear").stdout
    sqlite3.connect(":memory:").executescript(text)
    assert "parse" in known.run("query", text[text.index("SELECT"):]).stdout


def test_formats_and_errors(known):
    sql = "select name, -self as gain, null as n from functions order by self desc limit 2"
    assert [line.split() for line in known.run("query", sql).stdout.splitlines()] == [
        ["name", "gain", "n"], ["parse", "-40"], ["peek", "-30"]]
    assert known.run("query", sql, "-f", "csv").stdout == "name,gain,n\nparse,-40,\npeek,-30,\n"
    assert rows(known, "select 1 where 0") == []
    assert "no such column: nope" in known.error("query", "select nope from functions", "-o", "out")
    assert not (known.folder / "out").exists()
    assert "absent" in known.error("query", "absent")


def test_names_stay_text(sear):
    names = [*HOSTILE, "'); drop table functions; --"]
    with_functions(sear, dict(zip(names, names)))
    assert len(rows(sear, "select name from functions")) == len(names)
    assert "\033" not in sear.run("query", "select *, char(27) from functions").stdout
    cells = [cell for row in csv.reader(io.StringIO(sear.run("query", "select * from functions", "-f", "csv").stdout))
             for cell in row]
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)


def test_counters(sear):
    sear.run("stat", "-o", "a.sear", "true")
    assert rows(sear, "select name, value from counters") == [(row["name"], row["value"]) for row in sear.report()["rows"]]
    assert '<table id="counters">' in sear.run("export", "-f", "html").stdout


def test_calls_and_allocations_of_a_trace(sear, build):
    sear.run("trace", "--allocs", build("traced/heap.c", "-g", "-fno-builtin", "-finstrument-functions"))
    assert sorted(rows(sear, "select name, count(*), sum(duration_ns) from calls group by 1")) == sorted(
        (row["name"], row["calls"], row["total"]) for row in sear.report()["rows"])
    assert rows(sear, "select s.name, size from allocations a join stacks s on s.id = a.stack where event = 'left'") == [
        ("leak", 777)]
    page = sear.run("export", "-f", "html").stdout
    assert re.search(r'>Leaked</button></td><td class="number">777 B</td>.*?: leak<', page)
