"""Allocation totals equal the known answer."""

import csv
import json
import signal
import subprocess

import pytest
from harness import tool, wait_until
from traced import instrumented, memory


@pytest.fixture
def heap(build):
    return build("traced/heap.c", "-g", "-fno-builtin")


def totals(report):
    return {measure: (report[f"{measure}_bytes"], report[f"{measure}_blocks"]) for measure in ["allocated", "peak", "leaked"]}


def by_function(sear, measure, *words):
    return {row["name"]: row["total"] for row in memory(sear, "--show", measure, "--by", "function", *words)["rows"]}


def test_the_peak_stands_in_for_the_calls_that_a_trace_lacks(sear, heap):
    sear.run("trace", "--allocs", "-o", "small.sear", "true")
    sear.run("trace", "--allocs", "-o", "large.sear", heap)
    diff = json.loads(sear.run("diff", "small.sear", "large.sear", "-f", "json", "--fail-above", "1%", status=1).stdout)
    assert (diff["metric"], diff["new"]) == ("bytes", 1500777)
    assert {row["name"]: row["new"] for row in diff["rows"] if row["new"]} == {"spike": 1500000, "leak": 777}
    assert "777 bytes at the heap's peak" in sear.run("diff", "large.sear", "large.sear", "--focus", "^leak$").stdout
    for picture in ["svg", "html"]:
        drawn = sear.run("diff", "small.sear", "large.sear", "-f", picture).stdout
        assert "1,500,777 bytes at the heap" in drawn
        assert "--focus leak" in sear.run("diff", "large.sear", "large.sear", "--focus", "leak", "-f", picture).stdout
    sear.run("trace", "--allocs", "--mmap", "-o", "mapped.sear", "true")
    assert "--mmap differs: on in the old run, off in the new." in sear.run("diff", "mapped.sear", "small.sear").stdout

    done = sear.run("export", "large.sear", "-f", "folded")
    assert done.stdout == sear.run("memory", "large.sear", "-f", "folded").stdout and ";spike 1500000\n" in done.stdout
    assert "heap's peak" in done.stderr
    assert "summary: 1500777\n" in sear.run("export", "large.sear", "-f", "callgrind").stdout
    assert "sear memory --by line" in sear.error("annotate", "spike", "large.sear")
    assert "as SQLite" in sear.error("export", "large.sear", "-o", "empty.parquet")
    assert "allocated in the time range" in sear.run("memory", "large.sear", "--to", "1h").stdout
    sear.run("record", "-o", "samples.sear", "true")
    assert "large.sear is a trace of allocations alone" in sear.error("diff", "samples.sear", "large.sear")


def test_stacks_fit_a_narrow_terminal(sear, heap):
    sear.run("trace", "--allocs", heap)
    stacks = sear.run("memory", "--show", "allocated", env={"COLUMNS": "40"}).stdout.split("Heap in use")[1]
    assert "typically" in stacks and max(map(len, stacks.splitlines())) <= 40


def test_blocks_in_use_where_a_trace_breaks_off_are_no_leaks(sear, heap):
    def has_both_heaps():
        done = subprocess.run([sear.program, "memory", "-f", "json"], capture_output=True, **sear.options())
        return done.returncode == 0 and json.loads(done.stdout)["allocated_bytes"] >= 1601995 + 4321

    process = sear.start("trace", "--allocs", "sh", "-c", f"{heap}; exec {heap} holds", stdin=subprocess.PIPE)
    wait_until(has_both_heaps)
    process.kill()
    process.communicate()
    report = memory(sear, "--process", "heap")
    assert (report["leaked_bytes"], report["undecided_bytes"], report["undecided_blocks"]) == (777, 4321, 1)
    assert "not known for 4.22 KiB in 1 block" in " ".join(sear.run("memory", "--process", "heap").stdout.split())


def test_blocks_of_a_process_that_runs_on_are_no_leaks(sear, heap):
    # The shell ends once the program has its block. The program ends with its input.
    script = f"exec 3<&0; {{ {heap} holds <&3 2>&- & }} | head -1"
    process = sear.start("trace", "--allocs", "sh", "-c", script, stdin=subprocess.PIPE)
    assert process.wait() == 0
    process.communicate()
    report = memory(sear, "--process", "heap")
    assert (report["leaked_bytes"], report["undecided_bytes"]) == (0, 4321) and report.says("ran on")


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
def test_totals_and_stacks_without_sleds(sear, build, compiler, level):
    sear.run("trace", "--allocs", build("traced/heap.c", "-g", "-fno-builtin", level, compiler=compiler))
    report = memory(sear)
    assert totals(report) == {"allocated": (1601995, 1011), "peak": (1500777, 3), "leaked": (777, 1)}
    assert report["stacks"]["cut"] == 0 and max(report["timeline"]["bytes"]) == 1500777
    stack = report["rows"][0]["stack"]
    assert [frame["name"] for frame in stack[:3]] + [stack[-1]["name"]] == ["spike", "known", "main", "_start"]
    assert "calloc(1000, 1000)" in open(stack[0]["file"]).readlines()[stack[0]["line"] - 1]
    assert by_function(sear, "allocated").items() >= {"churn": 100000, "leak": 777, "spike": 1500000, "family": 1218}.items()


def test_text_csv_and_flame_graphs(sear, heap):
    assert "sear memory profile.sear" in sear.run("trace", "--allocs", heap).stderr
    text = sear.run("memory").stdout
    assert "1.43 MiB in 3 blocks" in text and "777 B in 1 block" in text and "█" in text
    rows = list(csv.DictReader(sear.run("memory", "-f", "csv", "--show", "leaked").stdout.splitlines()))
    assert rows[0]["leaked_bytes"] == "777" and rows[0]["stack"].endswith("main;known;leak")
    sear.run("memory", "--show", "leaked", "--flamegraph", "leaks")
    assert (sear.folder / "leaks").read_text().endswith("main;known;leak 777\n")
    assert "spike: 1,500,000 bytes" in sear.run("memory", "-f", "svg").stdout
    assert totals(memory(sear, "--ignore", "^spike$"))["peak"] == (777 + 400, 2)


def test_stacks_through_signals_and_beyond_the_limit(sear, heap):
    def stacks():
        return {row["leaked_bytes"]: [frame["name"] for frame in row["stack"]] for row in memory(sear)["rows"]}

    sear.run("trace", "--allocs", heap, "descend")
    assert stacks()[1005][:8] == ["leak"] + ["descend"] * 6 + ["main"]
    handler = stacks()[signal.SIGUSR1]
    assert handler[:2] == ["leak", "on_signal"] and handler.count("descend") == 11 and handler[-1] == "_start"
    sear.run("trace", "--allocs", heap, "descend", "deep")
    assert stacks()[1005] == ["leak"] + ["descend"] * 255 + ["[cut stack]"] and stacks()[1105][-1] == "_start"
    assert memory(sear).says("limit of 256 frames")


def test_blocks_that_pass_between_threads(sear, heap):
    sear.run("trace", "--allocs", heap, "trades")
    found = totals(memory(sear, "--focus", "^trade$"))
    assert found["allocated"] == (80000 * 64, 160000) and found["leaked"] == (0, 0)
    assert 64 * 40 <= found["peak"][0] <= 68 * 40


def test_each_process_has_its_own_heap(sear, heap):
    sear.run("trace", "--allocs", heap, "forks")
    assert totals(memory(sear))["leaked"] == (1020, 2)
    sear.run("trace", "--allocs", "sh", "-c", f"{heap}; {heap}")
    assert totals(memory(sear, "--process", "heap")) == {"allocated": (2 * 1601995, 2022), "peak": (1500777, 3), "leaked": (1554, 2)}


def test_milestones(sear, build):
    sear.run("trace", "--allocs", instrumented(build, "heap.c", "clang", "-fno-builtin"), "requests")
    stages = memory(sear, "--milestone", "request")["stages"]
    assert [(stage["allocated_bytes"], stage["retained_bytes"], stage["leaked_bytes"], stage["end_bytes"]) for stage in stages] == [
        (0, 0, 0, 0), (101050, 1050, 1000, 1050), (102050, 2050, 2000, 3050), (103050, 3050, 3050, 6050)]
    retained = by_function(sear, "retained", "--milestone", "request", "--select", "2")
    assert (retained["request"], retained["leak"]) == (2050, 2000)
    assert "Retained" in sear.run("memory", "--milestone", "request").stdout
    assert "no stage 4" in sear.error("memory", "--milestone", "request", "--select", "4")
    assert "absent" in sear.error("memory", "--milestone", "absent")


def test_custom_allocators(sear, build, heap):
    sear.run("trace", "--allocs", heap, "pool")
    assert totals(memory(sear)) == {"allocated": (320, 10), "peak": (320, 10), "leaked": (96, 3)}
    assert not memory(sear).says("allocator of its own")
    sear.run("trace", heap, "pool")
    sear.run("trace", "--allocs", build("traced/heap.c", "-DOWN_ALLOCATOR"))
    assert memory(sear).says("allocator of its own (rpmalloc)")


def test_the_wait_for_unwind_rules_is_counted(sear, build):
    sear.run("trace", "--allocs", instrumented(build, "heap.c", "clang", "-fno-builtin"))
    assert sear.report()["run"]["waited_ns"] > 0


@pytest.mark.once
def test_a_stack_ends_where_go_calls_c(sear):
    (sear.folder / "main.go").write_text("""package main
// #include <stdlib.h>
// void *keep(void) { void *volatile block = malloc(100); return block; }
import "C"
func main() { for i := 0; i < 50; i++ { C.keep() } }
""")
    tool("go", "build", "-o", sear.folder / "app", sear.folder / "main.go")
    sear.run("trace", "--allocs", "./app")
    stacks = [[frame["name"] for frame in row["stack"]] for row in memory(sear, "--show", "leaked")["rows"]]
    [stack] = [names for names in stacks if names[0] == "keep"]
    assert stack[-2].startswith("runtime.asmcgocall") and stack[-1] == "[cut stack]"
    assert by_function(sear, "leaked")["keep"] == 5000


def test_mistakes(sear, heap):
    sear.run("trace", heap)
    assert "--allocs" in sear.error("memory")
    sear.run("trace", "--allocs", heap)
    assert "no call of spike was traced" in sear.error("memory", "--milestone", "spike")
    assert "--milestone" in sear.error("memory", "--select", "1")
    assert "the recording itself" in sear.error("memory", "-o", "profile.sear")
