"""`sear import` on Firefox Profiler JSON and on pprof."""

import gzip
import json
import random
import re
import subprocess

import pytest
import viewer_checks as viewers
from format_writer import Recording
from harness import conda_tool, tool


def symbols(program):
    return {name: int(address, 16) for address, name in re.findall(r"^(\w+) [tT] (\w+)$", tool("nm", program), re.MULTILINE)}


def build_id(program):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]


@pytest.mark.parametrize("export", ["firefox", "pprof"])
def test_an_export_comes_back_the_same(known, export):
    known.run("export", "made.sear", "-f", export, "-o", "misleading.txt")
    known.run("import", "misleading.txt", "-o", "back.sear")
    assert known.stacks("back.sear") == known.stacks("made.sear")
    peek = known.report("back.sear", "--by", "line").row("peek")
    assert (peek["file"], peek["line"], peek["module"], peek["self"]) == ("/src/app.c", 21, "app", 30)
    assert known.report("back.sear", "--thread", "second")["total"] == 30


def samply_profile(library, addresses, names=None):
    """Two stacks, laid out as samply does: tables in each thread, and addresses in place of names."""
    count = len(addresses)
    thread = {"name": "app", "processName": "app", "pid": "7", "tid": "7",
              "stringArray": names or [hex(address) for address in addresses],
              "resourceTable": {"lib": [0]}, "funcTable": {"name": list(range(count)), "resource": [0] * count},
              "frameTable": {"func": list(range(count)), "address": addresses},
              "stackTable": {"frame": [0, 1], "prefix": [None, 0]},
              "samples": {"stack": [1, 0, None, 1], "timeDeltas": [5, 1, 1, 1], "weight": [1, 2, 9, 3],
                          "weightType": "samples"}}
    return {"meta": {"preprocessedProfileVersion": 49, "interval": 1.0}, "libs": [library], "threads": [thread]}


def save(sear, profile):
    (sear.folder / "saved").write_bytes(gzip.compress(b"\xef\xbb\xbf\r\n" + json.dumps(profile).encode()))


@pytest.mark.parametrize("flag, base", [("-pie", 0), ("-no-pie", 0x400000)])
def test_samply_s_addresses_get_names(sear, build, flag, base):
    program = build("thirds.c", "-g", flag)
    addresses = [symbols(program)[name] - base for name in ["main", "burn"]]
    save(sear, samply_profile({"path": str(program), "codeId": build_id(program).upper()}, addresses))
    assert sear.stacks("saved") == {("main", "burn"): 4, ("main",): 2}
    assert sear.stacks("saved", "--from", "2ms") == {("main", "burn"): 3}
    for library in [{"codeId": "ab" * 20}, {"breakpadId": "A" * 33}]:
        save(sear, samply_profile({"path": str(program), **library}, addresses))
        report = sear.report("saved")
        assert report.says("has changed") and report.names() == [f"thirds+{address:#x}" for address in addresses[::-1]]


def test_mangled_names_are_made_readable(sear):
    save(sear, samply_profile({"name": "app"}, [1, 2], ["_ZN3app4mainEv", "l_List_map___redArg"]))
    assert sear.report("saved").names() == ["List.map [arity↓]", "app::main()"]


@pytest.mark.parametrize("table, column, value, message", [
    ("stackTable", "prefix", [1, 0], "before its caller"), ("stackTable", "frame", [0, 9], "frame that it lacks"),
    ("samples", "stack", [2], "stack that it lacks"),
])
def test_a_damaged_firefox_profile(sear, table, column, value, message):
    profile = samply_profile({}, [1, 2])
    profile["threads"][0][table][column] = value
    save(sear, profile)
    assert message in sear.error("import", "saved")


def test_negative_weights_are_left_out_and_told(sear):
    profile = samply_profile({}, [1, 2])
    profile["threads"][0]["samples"].update(weight=[1.5, -0.25, 0, 0], weightType="tracing-ms")
    save(sear, profile)
    report = sear.report("saved")
    assert report["total"] == 1500000 and report.says("250000 nanoseconds above")
    assert "1.50 ms" in sear.run("report", "saved").stdout
    assert "Command" not in sear.run("report", "saved").stdout
    assert "as pprof" in sear.error("export", "saved", "-f", "perfetto", "-o", "out")


def test_cut_and_unprocessed_files(known):
    for export, message in [("firefox", "JSON is damaged"), ("pprof", "cut short")]:
        known.run("export", "made.sear", "-f", export, "-o", "whole.gz")
        whole = gzip.decompress((known.folder / "whole.gz").read_bytes())
        (known.folder / "cut").write_bytes(whole[:len(whole) - 3])
        assert message in known.error("import", "cut")
    save(known, {"meta": {"version": 27}, "threads": [{"stackTable": {}}]})
    assert "processed format" in known.error("import", "saved")
    assert not (known.folder / "profile.sear").exists()


@pytest.mark.once
def test_lean_s_own_profile(sear):
    (sear.folder / "Small.lean").write_text("theorem small (a b : Nat) : a + b + 3 > b := by\n  skip\n  omega\n")
    subprocess.run([conda_tool("lean4=4.33") / "bin" / "lean", "-Dtrace.profiler=true", "-Dtrace.profiler.threshold=0",
                    "-Dtrace.profiler.output=lean.json", "-Dtrace.profiler.output.pp=true", "Small.lean"],
                   check=True, **sear.options())
    weights = [weight for thread in json.loads((sear.folder / "lean.json").read_text())["threads"]
               for weight in thread["samples"]["weight"] if weight > 0]
    report = sear.report("lean.json")
    assert report["metric"] == "nanoseconds" and report["total"] == pytest.approx(sum(weights) * 1e6, abs=len(weights))
    assert any("omega" in name for name in report.names())
    threads = sear.report("lean.json", "--by", "thread")["rows"]
    assert len(threads) > 1 and all(str(row["tid"]) == row["name"] for row in threads if row["name"] != "Small")
    assert f", {len(threads)} threads" in sear.run("report", "lean.json").stdout
    assert report["run"]["wall_ns"] >= 0.99 * max(row["total"] for row in threads)
    assert "runFrontend" in report.names() and any(name.endswith("skip omega") for name in report.names())
    assert not any("\n" in name or "  " in name for name in report.names())


GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof"; "time")
var kept [][]byte
//go:noinline
func hoard() { kept = append(kept, make([]byte, 1 << 20)) }
func main() {
    runtime.MemProfileRate = 1
    cpu, _ := os.Create("cpu")
    pprof.StartCPUProfile(cpu)
    for i := 0; i < 5; i++ { hoard() }
    for start := time.Now(); time.Since(start) < time.Second / 2; {}
    pprof.StopCPUProfile()
    runtime.GC()
    heap, _ := os.Create("heap")
    pprof.WriteHeapProfile(heap)
}
"""


@pytest.mark.once
def test_go_s_profiles(sear):
    (sear.folder / "main.go").write_text(GO_PROGRAM)
    tool("go", "build", "-o", sear.folder / "app", sear.folder / "main.go")
    subprocess.run(["./app"], check=True, **sear.options())
    total, own = viewers.pprof(sear.folder / "cpu")
    report = sear.report("cpu")
    assert report["total"] == total
    assert {row["name"]: row["self"] for row in report["rows"] if row["self"]} == {k: v for k, v in own.items() if v}
    report = sear.report("heap")
    assert report["metric"] == "inuse_space" and 5 << 20 <= report.row("main.hoard")["self"] < (5 << 20) + 1000
    sear.run("import", "heap", "--metric", "alloc_objects")
    assert sear.report().row("main.hoard")["self"] == viewers.pprof(sear.folder / "heap")[1]["main.hoard"] >= 5


def message(**fields):
    """Keys are like f1. A value is a number, bytes, or a list of them."""
    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number, value):
        return varint(number << 3) + varint(value) if isinstance(value, int) else (
            varint(number << 3 | 2) + varint(len(value)) + value)

    return b"".join(field(int(key[1:]), value) for key, values in fields.items()
                    for value in (values if isinstance(values, list) else [values]))


def test_a_pprof_file_of_addresses(sear, build):
    program = build("thirds.c", "-g")
    at = symbols(program)  # GNU ld makes them equal to offsets in the file

    def save_with(identity):
        (sear.folder / "raw").write_bytes(message(
            f1=message(f1=1, f2=2), f2=message(f1=[2, 1], f2=7),
            f3=message(f1=1, f2=0x7f0000001000, f3=0x7f0000002000, f4=0x1000, f5=3, f6=4),
            f4=[message(f1=number, f2=1, f3=0x7f0000000000 + at[name]) for number, name in [(1, "main"), (2, "burn")]],
            f6=[b"", b"samples", b"count", bytes(program), identity.encode()]))

    save_with(build_id(program))
    assert sear.stacks("raw") == {("main", "burn"): 7}
    save_with("")
    assert sear.report("raw").says("no build id") and "burn" not in sear.report("raw").names()
    sear.run("import", "raw", "--sysroot", "/")
    assert sear.stacks() == {("main", "burn"): 7}


def save_pprof_heap(sear, drop, keep="", leaf="sample"):
    """main calls grow, into which malloc is inlined. `tc_new` calls `sample` in one stack, and is the root of another."""
    names = ["main", "grow", "malloc", "tc_new(unsigned long)", leaf, "tc_kept"]
    lines = [[1], [3, 2], [4], [5], [6]]
    stacks = {1: [4, 2, 1], 20: [4, 3, 1], 300: [5, 1], 4000: [1, 3]}
    (sear.folder / "heap").write_bytes(message(
        f1=message(f1=1, f2=2), f2=[message(f1=stack, f2=size) for size, stack in stacks.items()],
        f4=[message(f1=number, f4=[message(f1=function) for function in chain]) for number, chain in enumerate(lines, 1)],
        f5=[message(f1=number, f2=4 + number) for number in range(1, len(names) + 1)],
        f6=[text.encode() for text in ["", "space", "bytes", drop, keep, *names]], f7=3, f8=4))


def test_stacks_end_at_the_frames_that_a_pprof_file_drops(sear):
    save_pprof_heap(sear, r"(::)?malloc|tc_.*|ro|operator new(\[\])?", "tc_kept")
    assert sear.stacks("heap") == {("main", "grow"): 1, ("main",): 20, ("main", "tc_kept"): 300,
                                   ("tc_new(unsigned long)", "main"): 4000}
    rows = re.findall(r"^ *(\d+)B .*%  (\w+)", viewers.pprof_text(sear.folder / "heap", "-top", "-unit=B"), re.MULTILINE)
    assert {name: int(size) for size, name in rows} == {row["name"]: row["self"] for row in sear.report("heap")["rows"] if row["self"]}
    for pattern in ["(?i)malloc", "m{9999}{9999}", r"\w+", "(" * 2000 + ")" * 2000, "[a-", "a)", "a\\", "m**"]:
        save_pprof_heap(sear, pattern)
        assert sear.report("heap").says("cannot read") and sear.report("heap").row("sample")["self"] == 21


@pytest.mark.parametrize("pattern", [r"(((s+)+)+)+ample", r"(?:x|)s[a-c]m[^a-oq]l.", r"(s*|a*)*mple?", r"s[\]a-]+.+", r"[^s].*",
                                     r"samp", r"ample", r"sample.", r"x|sample|", r"s\.mple", r"s.mple"])
def test_pprof_patterns_match_as_other_regular_expressions_do(sear, pattern):
    for leaf in ["sample", "sämple"]:
        save_pprof_heap(sear, pattern, "main|grow|malloc|tc_.*", leaf)
        assert any(leaf in stack for stack in sear.stacks("heap")) != bool(re.fullmatch(pattern, leaf))


def test_no_pprof_pattern_keeps_sear_busy(sear):
    """A deterministic automaton for this pattern has 2 ** 40 states, and the name leads to a new one at each letter."""
    name = "".join(random.Random(1).choices("ab", k=20_000)) + "a" + "b" * 40
    for ending, is_dropped in [("", True), ("c", False)]:
        save_pprof_heap(sear, ".*a" + "." * 40 + ending, leaf=name)
        assert (("main", "grow", "malloc") in sear.stacks("heap")) == is_dropped


def test_bytes_stay_bytes_in_pprof(sear):
    save_pprof_heap(sear, "")
    sear.run("export", "heap", "-o", "again.pb.gz")
    assert "space/bytes" in viewers.pprof_text(sear.folder / "again.pb.gz", "-raw")


@pytest.mark.parametrize("export", ["own.json", "own.pb.gz"])
def test_time_in_the_kernel_stays_cpu_time_through_an_export(sear, export):
    made = Recording(period_ns=1_000_000, off_cpu=1)
    module, thread = made.add("MODS", path="[off-cpu]"), made.thread(7, "app", 7, "app")
    for address, name, weight in [(1, "[blocked]", 5), (3, "[in the kernel]", 2)]:
        function = made.add("FUNC", module=module, name=name, symbol=name, file="", line=0, address=address)
        made.sample([made.location((function, 0))], weight, thread, ms=address)
    made.save(sear)
    sear.run("export", "made.sear", "-o", export)
    for source in ["made.sear", export]:
        sear.run("export", source, "-o", "out.parquet")
        [row] = viewers.duckdb(f"select sum(cpu_ns)::bigint as cpu_ns from '{sear.folder}/out.parquet'")
        assert row == {"cpu_ns": 2_000_000}
