"""Go's names and stacks, and the advice for interpreters."""

import shutil

import pytest
from harness import PROGRAMS, STATISTICAL, need, tool

pytestmark = [pytest.mark.timing, pytest.mark.once]
CHAIN = ("main.outer", "main.middle", "main.inner")


def build_go(sear, source, *flags):
    tool("go", "build", *flags, "-o", sear.folder / "app", source)
    return "./app"


@pytest.mark.parametrize("flags", ["", "-w", "-s -w"])
def test_go_has_names_lines_and_whole_stacks(sear, flags):
    source = PROGRAMS / "goroutines.go"
    report = sear.profile(build_go(sear, source, f"-ldflags={flags}"))
    assert report.whole_share() >= 0.9, STATISTICAL
    hot = [stack for stack in sear.stacks() if stack[-1] == "main.inner"]
    assert all(stack[0].startswith("runtime.goexit") and stack[-3:] == CHAIN for stack in hot)
    assert {stack[-4] for stack in hot} == {"main.main", "main.(*worker).run"}, STATISTICAL
    line = next(number for number, text in enumerate(source.read_text().splitlines(), 1) if "the hot line" in text)
    hottest = sear.report("--by", "line")["rows"][0]
    assert (hottest["file"], hottest["line"]) in [(str(source), line), (str(source), line - 1)], STATISTICAL


def test_go_stacks_end_where_the_runtime_changes_stacks(sear):
    (sear.folder / "main.go").write_text("""package main
import "runtime"
type node struct{ next *node }
func main() {
    var list *node
    for i := 0; i < 300000; i++ { list = &node{list} }
    for i := 0; i < 40; i++ { runtime.GC() }
    runtime.KeepAlive(list)
}
""")
    report = sear.profile(build_go(sear, sear.folder / "main.go", "-ldflags=-s -w"))
    marking = {stack[:2] for stack in sear.stacks() if "runtime.gcDrain" in stack}
    assert marking, STATISTICAL
    assert marking == {("[cut stack]", "runtime.systemstack")}
    assert report.says("where Go moves to a system stack") and not report.says("without unwind data"), STATISTICAL


@pytest.mark.parametrize("program, words, remedy", [
    ("/usr/bin/python3", ["-c", "for i in range(4000000): i * i"], "-X perf"),
    ("perl", ["-e", "$x += $_ for 1..8000000"], "Devel::NYTProf"),
    ("node", ["-e", "while (process.cpuUsage().user < 500000);"], "--perf-basic-prof")])
def test_an_interpreter_gets_advice(sear, program, words, remedy):
    need(program)
    assert sear.profile(shutil.which(program), *words, as_root=program == "node").says(remedy), STATISTICAL


def test_a_program_that_only_starts_in_an_interpreter_gets_none(sear, shapes):
    report = sear.profile("perl", "-e", f"$x += $_ for 1..500000; exec '{shapes}', 'flat', '300'")
    assert not report.says("Perl"), STATISTICAL
