"""What is written under a final name is whole, however the writing ends."""

import os
import re
import signal

import pytest
from harness import ROOT, need

FIXTURES = ROOT / "tests" / "fixtures"
FORMATS = "folded speedscope firefox perfetto pprof html svg parquet sqlite callgrind".split()
WRITERS = [*(f"export input -f {name}" for name in FORMATS), "report input -f json", "report input --tree",
           "diff input input -f html", "merge input input"]


@pytest.fixture
def with_input(sear):
    (sear.folder / "input").write_bytes((FIXTURES / "trace-v1.sear").read_bytes())
    return sear


def test_the_list_of_formats_is_complete(with_input):
    advice = with_input.error("export", "input", "-f", "none")
    assert set(re.findall(r"\w+(?=,| or |$)", advice.splitlines()[-1])) == set(FORMATS)


@pytest.mark.parametrize("words", WRITERS)
def test_a_full_disk_or_a_kill_spares_the_earlier_file(with_input, words):
    """A write past the limit on file size fails as on a full disk, or kills if its signal is not ignored."""
    need("prlimit")
    sear = with_input
    sear.run(*words.split(), "-o", "out")
    whole = (sear.folder / "out").read_bytes()
    limited = ["prlimit", "--core=0", f"--fsize={len(whole) // 2}"]
    assert "too large" in sear.error(*words.split(), "-o", "out", wrapper=["env", "--ignore-signal=XFSZ", *limited])
    sear.run(*words.split(), "-o", "out", wrapper=limited, status=-signal.SIGXFSZ)
    assert (sear.folder / "out").read_bytes() == whole
    assert set(os.listdir(sear.folder)) - {"out.symtab"} == {"input", "out"}


@pytest.mark.parametrize("name", FORMATS)
def test_a_closed_pipe_is_no_success(with_input, name):
    (with_input.folder / "sample").write_bytes((FIXTURES / "sample-v1.sear").read_bytes())
    reader, writer = os.pipe()
    os.close(reader)
    with with_input.start("export", "sample", "-f", name, "-o", "-", stdout=writer, restore_signals=False) as process:
        os.close(writer)
        assert "Broken pipe" in process.communicate(timeout=300)[1]
    assert process.returncode == 2


def test_two_recordings_in_one_file_are_told(with_input):
    whole = with_input.report("input")
    (with_input.folder / "input").write_bytes((with_input.folder / "input").read_bytes() * 2)
    first = with_input.report("input")
    assert first["total"] == whole["total"] and first.says("other data follows")


def test_a_count_that_is_cut_before_its_contexts_keeps_its_instructions(sear):
    whole = (FIXTURES / "count-v1.sear").read_bytes()
    (sear.folder / "cut").write_bytes(whole[:whole.index(b"CTXT")])
    sear.run("merge", "cut", "cut", "-o", "sum")
    for name, times in [("cut", 1), ("sum", 2)]:
        report = sear.report(name)
        assert (report["total"], report.row("tree")["self"]) == (156_315 * times, 142_288 * times)
        assert report.says("cut short")
