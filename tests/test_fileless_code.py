"""Code that runs from a memfd, or that was copied to other pages, keeps its names and callers in every collector."""

import json
import platform
import shutil
import subprocess

import pytest
from harness import STATISTICAL, need

MODES = ["exec", "memfd", "memfd-closed", "remap", "remap-memfd"]


@pytest.fixture
def command(build):
    def words(mode, milliseconds, *flags):
        return [build("fileless.c"), mode, build("fileless.c", "-DLIBRARY", "-shared", "-fPIC", "-fno-builtin", *flags), str(milliseconds)]
    return words


def attach(sear, words, *flags):
    with subprocess.Popen(words, stdout=subprocess.PIPE, **sear.options()) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            sear.run("record", "-p", str(process.pid), "--duration", "200ms", *flags)
        finally:
            process.kill()


def check_hottest(sear, mode):
    stacks = sear.sampled_stacks()
    hottest = max(stacks, key=stacks.get)
    assert "work" in hottest, STATISTICAL
    assert hottest[0] == "_start" and hottest[-4:-2] == ("main", "work")
    # Once the memfd is closed, the process has only the names that the library exports.
    assert hottest[-2:] == ("hidden", "burn") or (mode == "memfd-closed" and hottest[-1].startswith("memfd:payload+0x"))


@pytest.mark.timing
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("with_perf", [True, False])
def test_samples(sear, command, no_perf, mode, with_perf):
    sear.run("record", *command(mode, 200), wrapper=[] if with_perf else no_perf)
    check_hottest(sear, mode)


@pytest.mark.timing
@pytest.mark.parametrize("mode, flags", [("memfd-closed", ["-Wl,--hash-style=sysv"]), ("memfd-closed", ["-fuse-ld=lld"]),
                                         ("remap", []), ("remap", ["-fuse-ld=lld"])])
def test_attaching(sear, command, mode, flags):
    attach(sear, command(mode, 60000, *flags))
    check_hottest(sear, mode)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the translator is for x86-64")
@pytest.mark.parametrize("mode", MODES)
def test_counts(sear, command, mode):
    sear.run("count", *command(mode, 20))
    assert sear.report().names()[0] == "burn"
    assert sear.report("--callers", "hidden").names() == ["work"]


@pytest.mark.parametrize("mode", MODES)
def test_allocations(sear, command, mode):
    sear.run("trace", "--allocs", *command(mode, 5))
    rows = json.loads(sear.run("memory", "--show", "allocated", "--top", "0", "-f", "json").stdout)["rows"]
    assert ["hidden", "work", "main"] in [[frame["name"] for frame in row["stack"][:3]] for row in rows]


@pytest.mark.timing
@pytest.mark.parametrize("collector", ["record", "count"])
def test_other_code_in_the_same_place_gets_no_names(sear, command, collector):
    sear.run(collector, *command("other-code", 100))
    assert sear.report().names()[0].startswith("[anonymous]"), STATISTICAL
    assert "work" not in sear.report().names()
    (note,) = [note for note in sear.report()["notes"] if "of the total is in code without names" in note]
    assert note.count("perf map") == 1


@pytest.mark.once
def test_valgrind_cannot_name_a_memfd_and_the_report_says_so(sear, command):
    need("valgrind")
    sear.run("count", "--engine", "callgrind", *command("memfd", 5))
    assert sear.report().says("has no file on disk: `sear record`")


@pytest.mark.timing
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_closed_memfd_gets_all_its_names_from_a_copy(sear, command, linker):
    words = command("memfd-closed", 60000, f"-fuse-ld={linker}")
    (sear.folder / "copies").mkdir()
    shutil.copy(words[2], sear.folder / "copies")
    attach(sear, words)
    assert sear.report().says("was closed before sear could read it"), STATISTICAL
    sear.run("import", "profile.sear", "-o", "named.sear", "--debug-dir", "copies")
    assert sear.report("named.sear").names()[0] == "burn", STATISTICAL
    attach(sear, words, "--debug-dir", "copies")
    assert sear.report().names()[0] == "burn", STATISTICAL


@pytest.mark.parametrize("mode", MODES)
def test_traces(sear, command, mode):
    sear.run("trace", *command(mode, 5, "-finstrument-functions"))
    assert sear.report("--callers", "hidden").names() == ["work"]
