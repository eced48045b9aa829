"""perf script's text, Chrome's trace JSON and gperftools' CPU profiles, made up and from their real writers."""

import glob
import json
import os
import struct
import subprocess

import pytest
from harness import STATISTICAL, need, tool

CHAIN = ("main", "outer", "middle", "inner")


def saved(sear, contents):
    (sear.folder / "any").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return "any"


def as_user(sear, *words):
    need(words[0])
    done = subprocess.run(words, capture_output=True, **sear.options())
    assert done.returncode == 0, done.stderr
    return done.stdout


SCRIPT = """\
# captured on: Monday
Web Content 2 41/42 [003] 100.000001: 250000 cpu-clock:u:
\tffffffff81000010 schedule+0x10 ([kernel.kallsyms])
\t            1130 std::min<int>(int (*)(), int)+0x10 (inlined)
\t            1130 _Z4workv+0x10 (/my apps (old)/app (deleted))
\t            1040 main+0x4 (/my apps (old)/app (deleted))

Warning: 3 out of order events recorded.
cc 41/41 [000] 100.500001: PERF_RECORD_LOST lost 7
cc 41/41 [000] 101.000001: 250000 cpu-clock:u:
\t             abc [unknown] (/lib/libz.so)
\t            1040 main+0x4 (/my apps (old)/app (deleted))
"""


@pytest.mark.parametrize("text", [SCRIPT, "\ufeff" + SCRIPT.replace("\n", "\r\n"), SCRIPT.expandtabs()], ids=["plain", "crlf", "blanks"])
def test_perf_script(sear, text):
    name = saved(sear, text)
    assert sear.stacks(name) == {("main", "work()", "std::min<int>(int (*)(), int)", "schedule"): 1, ("main", "libz.so+0xabc"): 1}
    report = sear.report(name)
    assert [report.row(name)["module"] for name in ["schedule", "std::min<int>(int (*)(), int)"]] == ["[kernel]", "app"]
    assert report.says("line 8 is skipped") and report.says("7 samples were lost")
    assert report.says("50.0% of the total is in code without names. libz.so lacks them in the imported file")
    assert {(row["name"], row["pid"], row["tid"]) for row in sear.report(name, "--by", "thread")["rows"]} == {
        ("Web Content 2", 41, 42), ("cc", 41, 41)}
    assert sear.report(name, "--from", "900ms")["rows"][0]["name"] == "libz.so+0xabc"


def test_perf_script_of_several_events_without_chains(sear):
    name = saved(sear, "   dd 7 1.5: 1000 cycles: 1130 work+0x1 (/app)\n   dd 7 1.6: 3 faults: 1040 main (/app)\n"
                       "   dd 7 1.7: 500 cycles: 1040 main (/app)\n   dd 7 [001] 1.8: sched:sched_switch: prev_comm=dd\n")
    assert sear.stacks(name) == {("work",): 1, ("main",): 2, ("[unknown]",): 1}
    sear.run("import", name, "--metric", "cycles")
    assert sear.stacks() == {("work",): 1000, ("main",): 500}


@pytest.mark.once
@pytest.mark.parametrize("graph", [[], ["-g"], ["--call-graph", "dwarf,2048"]])
def test_real_perf_script_agrees_with_its_perf_data(sear, build, graph):
    as_user(sear, "perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "200", "--user-callchains", *graph,
            build("inlined.c", "-g", "-fno-omit-frame-pointer"))
    expected = sear.report("perf.data")
    # Unlike sear, perf 6.12 does not unwind out of the vdso, where `outer` reads the clock.
    caller = "middle" if "dwarf,2048" in graph else "outer"
    for fields in [[], ["--header", "--show-mmap-events", "--show-task-events", "--ns", "-F", "+pid,+misc"], ["-F", "+srcline"],
                   ["-F", "comm,tid,period,event,ip,sym,dso"]]:
        report = sear.report(saved(sear, as_user(sear, "perf", "script", "-i", "perf.data", *fields)))
        assert (report["total"], report.row(caller)["total"]) == (expected["total"], expected.row(caller)["total"])
        assert not report.says("skipped")
        if "dwarf,2048" in graph:
            assert report.row("inner")["self"] == expected.row("inner")["self"]


def event(phase, name, start, duration=None, tid=1, **more):
    return {"ph": phase, "name": name, "ts": start, "pid": 9, "tid": tid, **({} if duration is None else {"dur": duration}), **more}


EPOCH = 1_700_000_000_000_000
EVENTS = [event("X", "leaf", EPOCH + 2, 3.5), event("B", "root", EPOCH), event("B", "inner", EPOCH + 1), event("E", "", EPOCH + 7),
          event("X", "leaf", EPOCH + 7, 1), event("E", "root", EPOCH + 10), event("X", "leaf", EPOCH, 20, tid="io"),
          event("M", "thread_name", 0, args={"name": "first"}), event("i", "instant", EPOCH + 3)]
SELF_NS = {("root",): 3000, ("root", "inner"): 2500, ("root", "inner", "leaf"): 3500, ("root", "leaf"): 1000, ("leaf",): 20000}


@pytest.mark.parametrize("text", [
    json.dumps(EVENTS), json.dumps(EVENTS)[:-1] + ",\n", json.dumps(EVENTS)[:-1],
    "\ufeff" + json.dumps({"before": [1], "traceEvents": EVENTS, "after": 2}, indent=1)], ids=range(4))
def test_chrome_trace(sear, text):
    name = saved(sear, text)
    assert sear.stacks(name) == SELF_NS
    assert sear.report(name)["metrics"] == {"events": 5}
    assert sear.report(name, "--by", "thread").names() == ["io", "first"]


def test_what_is_mended_in_a_chrome_trace_is_told(sear):
    name = saved(sear, json.dumps([event("E", "stray", 0), event("X", "a", 0, 10), event("X", "b", 5, 10), event("B", "open", 12, tid=2),
                                   event("X", "bad", 0, -1), event("X", "untimed", "", 2, tid=3),
                                   event("b", "async", 0, id=1), event("e", "async", 9, id=1)]))
    assert sear.stacks(name) == {("a",): 5000, ("a", "b"): 5000, ("open",): 3000}
    report = sear.report(name)
    assert all(report.says(text) for text in ["Asynchronous", "valid time", "never began", "never end", "outlast"])


@pytest.mark.parametrize("text, message", [
    (json.dumps({"traceEvents": EVENTS})[:-30], "JSON is damaged at byte"), (json.dumps({"traceEvents": EVENTS})[:-2], "']' expected"),
    (json.dumps(EVENTS) * 2, "more text"), (json.dumps(EVENTS[-2:]), "no events with a duration"),
    ('[{"ph":' + "[" * 3000, "2048 levels"), (json.dumps([event("X", "x" * (2**20 + 1), 0, 1)]), "limit of 1 MiB"),
    (json.dumps([event("X", "a", 0, 2.9e15, tid) for tid in range(4)]), "2^63")], ids=range(7))
def test_bad_chrome_traces(sear, text, message):
    assert message in sear.error("report", saved(sear, text))


@pytest.mark.once
def test_real_clang_trace_agrees_with_its_own_totals(sear):
    (sear.folder / "a.cpp").write_text("template <int N> struct F { int f() { return F<N - 1>().f(); } };\n"
                                       "template <> struct F<0> { int f() { return 0; } };\nint g() { return F<3>().f(); }\n")
    tool("clang++", "-c", "-O1", "-ftime-trace", "-ftime-trace-granularity=0", sear.folder / "a.cpp", "-o", sear.folder / "a.o")
    totals = {event["name"]: event.get("dur") for event in json.loads((sear.folder / "a.json").read_text())["traceEvents"]}
    report = sear.report("a.json", "--top", "0")
    assert report["total"] == report.row("ExecuteCompiler")["total"]
    for name in ["ExecuteCompiler", "Frontend", "Backend"]:
        assert report.row(name)["total"] / 1000 == pytest.approx(totals[f"Total {name}"], abs=5)
    assert report.row("InstantiateFunction F<2>::f")["total"] and report.row("OptFunction g()")["total"]


def cpu_profile(word, records, maps=""):
    numbers = [0, 3, 0, 10000, 0, *(number for count, *stack in records for number in [count, len(stack), *stack]), 0, 1, 0]
    return struct.pack(f"<{len(numbers)}{word}", *numbers) + maps.encode()


@pytest.mark.parametrize("word", ["Q", "I"])
def test_gperftools_profile(sear, word):
    contents = cpu_profile(word, [(5, 0x1010, 0x1101), (2, 0x1010, 0x1010, 0x1101), (1, 0x9000)], "1000-2000 r-xp 00003000 00:00 7 /no/app\n")
    name = saved(sear, contents)
    assert sear.stacks(name) == {("app+0x3100", "app+0x3010"): 7, ("[unknown]+0x9000",): 1}
    assert sear.report(name).says("/no/app (not found)") and sear.report(name)["run"]["rate_hz"] == 100
    assert "cut short" in sear.error("report", saved(sear, contents[:50]))


def test_gperftools_counts_that_overflow(sear):
    assert "2^63" in sear.error("report", saved(sear, cpu_profile("Q", [(2**62, 1), (2**62, 2)])))


@pytest.mark.timing
def test_real_gperftools_profile(sear, build):
    libraries = glob.glob("/usr/lib/*/libprofiler.so.0")
    if not libraries:
        need("libprofiler.so.0")
    program = sear.folder / "app"
    program.write_bytes(build("inlined.c", "-g").read_bytes())
    program.chmod(0o755)
    done = subprocess.run(program, env={"LD_PRELOAD": libraries[0], "CPUPROFILE": sear.folder / "cpu.prof"}, capture_output=True, text=True)
    stacks = sear.stacks("cpu.prof")
    assert f"interrupts/evictions/bytes = {sum(stacks.values())}/" in done.stderr
    assert max(stacks, key=stacks.get)[-4:] == CHAIN, STATISTICAL
    later = program.stat().st_mtime + 1000
    os.utime(program, (later, later))
    assert "inner" not in sear.report("cpu.prof").names() and sear.report("cpu.prof").says("changed since")
    sear.run("import", "cpu.prof", "--sysroot", "/")
    assert sear.stacks() == stacks


@pytest.mark.parametrize("text", [
    '{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}}],"samples":[1]}', '{\n "a": {\n  "b": 1\n }\n}\n',
    "Copyright 2020\nAll rights reserved.\nNo warranty.\n"], ids=range(3))
def test_any_other_file_gets_the_list_of_formats(sear, text):
    for message in [sear.error("import", saved(sear, text)), sear.error("report", "-", input=text)]:
        assert all(name in message for name in ["perf.data", "perf script", "Chrome", "gperftools", "pprof", "callgrind", "folded"])
