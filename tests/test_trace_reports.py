"""Reports of a trace, and its exports in their real viewers."""

import csv
import gzip
import json
import re
import shutil

import pytest
import viewer_checks
from harness import ROOT, conda_tool, tool
from traced import KNOWN_CALLS, calls_of, instrumented, memory, paths_of, single_calls, trace

FIXTURE = ROOT / "tests" / "fixtures" / "trace-v1"


@pytest.fixture
def calls(build):
    return instrumented(build, "calls.c", "clang")


def selves(report):
    return {row["name"]: row["self"] for row in report["rows"] if row["self"]}


def test_times_agree_with_the_programs_own_clock(sear, calls):
    own_ns = int(sear.run("trace", calls, "naps").stdout)
    assert 5 * 20e6 * 0.999 < sear.report().row("nap")["total"] < own_ns * 1.001


def test_durations_agree_with_the_single_calls(sear, calls):
    report = trace(sear, calls)
    listed = single_calls(sear)
    for name in KNOWN_CALLS:
        times = sorted(call["duration_ns"] for call in listed if call["name"] == name)
        row = report.row(name)
        assert (row["calls"], row["mean"], row["max"]) == (len(times), sum(times) // len(times), times[-1])
        for column, percent in [("median", 50), ("p99", 99)]:
            assert row[column] == pytest.approx(times[-(-len(times) * percent // 100) - 1], rel=0.016)
    text = sear.run("report").stdout
    assert re.search(r"Calls +Mean +Max +Median +p99 +Total time +Function", text) and "within 1.6%" in text
    assert re.search(r"adds [1-9]\d* ns to each call", text)
    rows = list(csv.DictReader(sear.run("report", "-f", "csv").stdout.splitlines()))
    assert {row["name"]: int(row["max"]) for row in rows} == {row["name"]: row["max"] for row in report["rows"]}


def test_a_time_range_cuts_calls_and_costs(sear, calls):
    whole = trace(sear, calls, "naps")
    second = [call for call in single_calls(sear) if call["name"] == "nap"][1]
    start_us = second["start_ns"] // 1000 + 1000
    words = ["--from", f"{start_us}us", "--to", f"{start_us + 5000}us"]
    assert selves(sear.report(*words)) == {"nap": 5000000}
    assert [(call["name"], call["duration_ns"], call["resumed"], call["end"]) for call in single_calls(sear, *words)] == [
        (name, 5000000, True, "suspended") for name in ["main", "naps", "nap"]]
    # A range makes the report read the calls, and not their totals.
    assert sear.report("--to", "1h")["rows"] == whole["rows"]
    assert calls_of(sear.report("--from", f"{start_us}us"))["nap"] == 3


def test_the_list_of_calls(sear, calls):
    sear.run("trace", calls)
    lines = sear.run("report", "--calls", "--thread", "calls", "--top", "4").stdout.splitlines()
    assert [re.sub(r"^ *[\d.]+ +[\d.]+ \S+  ", "", line) for line in lines[-5:-1]] == ["main", "  known", "    leaves", "      leaf"]
    assert lines[-1].startswith("186 more")
    assert paths_of(sear, "--focus", "^leaves$") == {"leaves": 4, "leaves leaf": 3010}
    assert "cannot go with" in sear.error("report", "--calls", "--tree")
    shutil.copy(ROOT / "tests" / "fixtures" / "sample-v1.sear", sear.folder)
    assert "no single calls" in sear.error("report", "--calls", "sample-v1.sear")


def test_a_cut_recording_and_a_sum(sear, calls):
    sear.run("trace", calls, "leaves", "200000")
    data = (sear.folder / "profile.sear").read_bytes()
    (sear.folder / "cut").write_bytes(data[:data.rindex(b"CALL")])
    assert 190000 < calls_of(sear.report("cut"))["leaf"] < 200000
    sear.run("trace", calls)
    sear.run("merge", "profile.sear", "profile.sear.old", "-o", "sum.sear")
    for words in [[], ["--to", "1h"]]:
        assert calls_of(sear.report("sum.sear", *words))["leaf"] == 203010


@pytest.mark.once
def test_perfetto_agrees(sear, calls):
    report = trace(sear, "--allocs", "sh", "-c", f"{calls}; {calls} jumps; {calls} forks")
    sear.run("export", "-o", "out.pftrace")
    rows, places, [[inferred]], [[peak]], threads = viewer_checks.perfetto_rows(sear.folder / "out.pftrace", """
        select s.name, count(*) - count(extract_arg(s.arg_set_id, 'debug.start')), sum(s.dur - coalesce(c.dur, 0)) from slice s
        left join (select parent_id, sum(dur) dur from slice group by 1) c on c.parent_id = s.id group by 1""", """
        select distinct extract_arg(arg_set_id, 'source.file_name'), extract_arg(arg_set_id, 'source.line_number')
        from slice where name = 'fib'""",
        "select count(*) from slice where extract_arg(arg_set_id, 'debug.end') = 'inferred'", "select max(value) from counter",
        "select distinct t.name from slice join thread_track k on k.id = track_id join thread t using (utid)")
    assert {name: (count, own) for name, count, own in rows} == {row["name"]: (row["calls"], row["self"]) for row in report["rows"]}
    assert places == [[report.row("fib")["file"], report.row("fib")["line"]]]
    assert (inferred, peak, sorted(threads)) == (40, memory(sear)["peak_bytes"], [["calls"], ["worker"]])
    sear.run("convert", "profile.sear", "-o", "converted")
    assert gzip.decompress((sear.folder / "converted").read_bytes()) == (sear.folder / "out.pftrace").read_bytes()


@pytest.mark.once
def test_polars_runs_the_manuals_queries_and_agrees(sear, calls):
    report = trace(sear, "sh", "-c", f"{calls}; {calls} leaves 100000; {calls} naps")
    sear.run("convert", "profile.sear", "--type", "pola", "-o", "calls.parquet")
    queries = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "tracing.md").read_text(), re.DOTALL))
    script = f"""import json, os\nos.chdir({str(sear.folder)!r})\n{queries}
print(json.dumps([[str(frame.schema) for frame in (events, names)], names.rows(), events["tid"].unique().sort().to_list(),
                  by_function.select("name", "calls", pl.col("self_time", "longest").dt.total_nanoseconds()).rows(), callers.rows()]))"""
    schemas, names, tids, rows, callers = json.loads(tool(conda_tool("polars=1.44.2") / "bin" / "python", "-c", script).splitlines()[-1])
    assert [re.findall(r"'(\w+)'[:,] (\w+(?:\(.*?\))?)", schema) for schema in schemas] == [
        [("frame_id", "UInt64"), ("parent", "UInt64"), ("tid", "UInt32"), ("func_id", "UInt64"),
         ("time", "Duration(time_unit='ns')"), ("kind", "UInt32")], [("func_id", "UInt64"), ("name", "String"), ("file", "String")]]
    assert sorted(rows) == sorted([row["name"], row["calls"], row["self"], row["max"]] for row in report["rows"])
    address = int(re.search(r"(\w+) . fib\n", tool("nm", calls))[1], 16)
    assert [address, "fib", "{file}:{line}".format(**report.row("fib"))] in names
    assert tids == list(range(6)) and callers == [["leaves", 103510]]
    assert "two files" in sear.error("export", "-f", "parquet")


@pytest.mark.once
@pytest.mark.parametrize("words", [[], ["leaves", "1000001"]], ids=["with a timeline", "too large for one"])
def test_firefox_speedscope_and_flame_graphs_agree(sear, calls, words):
    expected = selves(trace(sear, calls, *words))
    sear.run("export", "-o", "out.json")
    assert viewer_checks.firefox(sear.folder / "out.json")[1] == pytest.approx({name: ns / 1e6 for name, ns in expected.items()}, abs=1e-3)
    assert ("no timeline" in (sear.folder / "out.json").read_text()) == bool(words)
    found = {}
    for stack, cost in sear.stacks().items():
        found[stack[-1]] = found.get(stack[-1], 0) + cost
    assert found == expected and "leaves: " in sear.run("export", "-f", "svg").stdout
    sear.run("export", "-o", "out.speedscope.json")
    shown = {name.strip() for _, _, name in json.loads(viewer_checks.node("speedscope.mjs", sear.folder / "out.speedscope.json"))}
    assert "leaf" in shown and shown <= expected.keys()
    profiles = json.loads((sear.folder / "out.speedscope.json").read_text())["profiles"]
    assert max(sum(profile["weights"]) for profile in profiles) == sum(expected.values())


def test_a_recording_of_version_1_still_opens(sear):
    shutil.copy(FIXTURE.with_suffix(".sear"), sear.folder)
    expected = list(csv.DictReader(FIXTURE.with_suffix(".csv").read_text().splitlines()))
    rows = csv.DictReader(sear.run("report", "-f", "csv").stdout.splitlines())
    assert [{key: row[key] for key in expected[0]} for row in rows] == expected
    assert paths_of(sear)["main request churn keep"] == 3000
    assert [stage["leaked_bytes"] for stage in memory(sear, "--milestone", "request")["stages"]] == [0, 1000, 2000, 3050]
