"""Go's names and stacks, and the advice for interpreters."""

import re
import shutil
import struct

import pytest
from format_writer import Recording
from harness import PROGRAMS, STATISTICAL, need, tool

pytestmark = [pytest.mark.timing, pytest.mark.once]
CHAIN = ("main.outer", "main.middle", "main.inner")


def build_go(sear, source, *flags):
    tool("go", "build", *flags, "-o", sear.folder / "app", source)
    return "./app"


def go_version():
    return int(re.search(r"go1\.(\d+)", tool("go", "version"))[1])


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
    assert all(row["file"] for row in report["rows"] if row["module"] == "app" and row["line"])
    if go_version() >= 20:
        assert report.row("main.inner")["line"] == line - 2


def test_inlined_calls_in_the_layout_of_go_1_27(sear):
    """It has three more words in moduledata before the pointer that leads to them, and only its version tells."""
    build_go(sear, PROGRAMS / "goroutines.go", "-ldflags=-w")
    program, version = sear.folder / "app", go_version()
    symbols = {words[3]: (int(words[0], 16), int(words[1], 16))
               for words in map(str.split, tool("nm", "--print-size", program).splitlines()) if len(words) == 4}
    if version < 27:
        image = bytearray(program.read_bytes())
        # moduledata starts with the address of the table, whose fifth word leads to the names.
        address, table = (int(word, 16) for word in re.search(
            r"\.gopclntab +PROGBITS +(\w+) (\w+)", tool("readelf", "-SW", program)).groups())
        module = image.index(struct.pack("<QQ", address, address + struct.unpack_from("<Q", image, table + 32)[0]))
        old, new = (module + 8 * word for word in (40 if version >= 20 else 38, 43))
        image[new:new + 8], image[old:old + 8] = image[old:old + 8], bytes(8)
        program.write_bytes(image.replace(b"go1.%d" % version, b"go1.27"))
    recording, file = Recording(), program.stat()
    module = recording.add("MODS", kind=1, path=str(program), size=file.st_size, mtime_ns=file.st_mtime_ns)
    start, size = symbols["main.outer"]
    for address in range(start, start + size):
        recording.sample([recording.add("LOCS", module=module, address=address)])
    recording.save(sear)
    assert CHAIN in sear.stacks("made.sear")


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
