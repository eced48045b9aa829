"""Callgrind files, folded stacks, tags and folders, as the input of readers."""

import gzip
import subprocess

import pytest
import viewer_checks as viewers
from harness import AS_USER, need

CALLGRIND = """\
# callgrind format
cmd: ./app x
positions: instr line
events: Dr Ir
ob=(1) /bin/app
fl=(1) app.c
fn=(1) main
0x10 3 1 5
cfn=(2) _Z4walki
calls=1 0x40 10
+4 +1 0 70
jump=1 +2 *
* *
fn=(2)
0x40 10 2 20
fi=(2) list.h
+8 77 0 10
fe=(1)
cfn=(3) _Z4walki'2
calls=3 0x40 10
+2 12 0 40
fn=(3)
0x40 10 4 40
cfn=(3)
calls=2 * *
+10 +2 0 45
totals: 7 75
"""


def costs(report):
    return [(row["name"], row["self"], row["total"], row["calls"]) for row in report["rows"]]


def dressings(text):
    return [text.encode(), gzip.compress(text.encode()), ("\ufeff\n" + text.replace("\n", " \r\n\r\n")).encode()]


@pytest.mark.parametrize("contents", dressings(CALLGRIND), ids=["plain", "gzip", "crlf"])
def test_callgrind_text(sear, contents):
    (sear.folder / "any").write_bytes(contents)
    report = sear.report("any")
    assert (report["total"], report["metrics"], report["run"]["command"]) == (75, {"Dr": 7}, ["./app", "x"])
    assert costs(report) == [("walk(int)", 70, 70, 6), ("main", 5, 75, 0)]
    assert [(row["address"], row["file"], row["line"], row["self"])
            for row in sear.report("any", "--by", "instruction")["rows"]] == [
        (0x40, "app.c", 10, 60), (0x48, "list.h", 77, 10), (0x10, "app.c", 3, 5)]


@pytest.mark.parametrize("old, new, message", [
    ("fn=(2)\n", "fn=(9)\n", "line 14 uses a short name"), ("2 20", "2 2x0", "line 15 has a malformed"),
    ("2 20", "2 " + "9" * 30, "line 15"), ("fn=(1) main\n", "", "line 7 has costs before")])
def test_damaged_callgrind_text(sear, old, new, message):
    (sear.folder / "any").write_text(CALLGRIND.replace("\n" + old, "\n" + new) if "\n" in old else CALLGRIND.replace(old, new))
    assert message in sear.error("report", "any")


def test_a_short_or_foreign_callgrind_file_says_so(sear):
    (sear.folder / "short").write_text(CALLGRIND.replace("ob=", "summary: 7 75\nob=").split("fn=(3)\n0x")[0])
    assert sear.report("short")["incomplete"]
    (sear.folder / "time").write_text(CALLGRIND.replace("Dr Ir", "Ticks Memory"))
    text = sear.run("report", "time").stdout
    assert "7 Ticks" in text and "nstructions" not in text


@pytest.mark.once
def test_real_callgrind_output(sear):
    need("valgrind")
    subprocess.run(["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=out", "--dump-instr=yes",
                    "--collect-jumps=yes", "/bin/sh", "-c", "f() { [ $1 = 0 ] || f $(($1 - 1)); }; f 9"],
                   cwd=sear.folder, check=True, **AS_USER)
    report = sear.report("out")
    total, inclusive = viewers.callgrind_costs(sear.folder / "out", "--inclusive=yes")
    assert report["total"] == total == max(row["total"] for row in report["rows"])
    assert report.row("_dl_init")["total"] == inclusive["_dl_init"]


FOLDED = "main;parse;_Z4peekv 30\nmain;operator new 5\n[cut stack];parse 2\nmain;parse;_Z4peekv 3\n"


@pytest.mark.parametrize("contents", dressings(FOLDED), ids=["plain", "gzip", "crlf"])
def test_folded_stacks(sear, contents):
    (sear.folder / "any").write_bytes(contents)
    assert sear.stacks("any") == {("main", "parse", "peek()"): 33, ("main", "operator new"): 5, ("[cut stack]", "parse"): 2}
    assert sear.report("any")["stacks"] == {"complete": 38, "inferred": 0, "cut": 2}


def test_folded_stacks_from_a_pipe_and_bad_ones(sear):
    assert "parse" in sear.run("report", "-", input=FOLDED).stdout
    assert "line 5" in sear.error("report", "-", input=FOLDED + "main;oops\n")
    (sear.folder / "big").write_text("main;x 1\n" * 150_000)
    assert sear.report("big")["total"] == 150_000
    assert "itself" in sear.error("export", "big", "-f", "folded", "-o", "big")
    (sear.folder / "cut").write_bytes(gzip.compress(FOLDED.encode())[:-12])
    assert "gzip" in sear.error("report", "cut")


def test_tags_and_folders(known):
    for folder in [".sear", "runs", "empty"]:
        (known.folder / folder).mkdir()
    (known.folder / "runs" / "a.sear").write_bytes((known.folder / "made.sear").read_bytes())
    (known.folder / "made.sear").rename(known.folder / ".sear" / "base.sear")
    assert [known.report(*words)["total"] for words in [["base"], ["runs"], []]] == [100] * 3
    assert "no recording" in known.error("report", "empty")
