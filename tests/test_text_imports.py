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
    ("2 20", "2 " + "9" * 30, "line 15"), ("fn=(1) main\n", "", "line 7 has costs before"),
    ("totals: 7 75", "events: Dw Ir", "other events"), ("cmd: ./app x", "version: 2", "newer than 1")])
def test_damaged_callgrind_text(sear, old, new, message):
    (sear.folder / "any").write_text(CALLGRIND.replace("\n" + old, "\n" + new) if "\n" in old else CALLGRIND.replace(old, new))
    assert message in sear.error("report", "any")


@pytest.mark.parametrize("head, engine", [
    ("desc: I1 cache: 32768 B, 64 B, 8-way associative\ncmd: app\n", "cachegrind"), ("cmd: app\n", "cachegrind"),
    ("version: 1\ncreator: callgrind-3.19.0\ncmd: app\n", "callgrind"), ("creator: xdebug 3.2.0 (PHP 8.2)\n", "xdebug"),
    ("version: 1\ncmd: app\n", "an unknown engine")])
def test_a_callgrind_file_is_counted_by_its_writer(sear, head, engine):
    (sear.folder / "any").write_text(head + "events:\tIr\nfn=main\n1 5\n")
    assert f"counted by {engine}\n" in sear.run("report", "any").stdout


def test_the_parts_of_a_callgrind_file_may_order_their_events_differently(sear):
    (sear.folder / "any").write_text("events: Ir Dr\nfn=main\n1 5 1\npart: 2\nevents: Dr Ir\nfn=main\n1 2 30\n")
    assert (sear.report("any")["total"], sear.report("any")["metrics"]) == (35, {"Dr": 3})


def test_a_short_or_foreign_callgrind_file_says_so(sear):
    head = CALLGRIND.replace("ob=", "summary: 7 75\nob=").split("fn=(3)\n0x")[0]
    for text in [head + "fn=(3)\n", head + "totals: 7 75\n", head.replace("cmd:", "creator: callgrind-3.19.0\ncmd:")]:
        (sear.folder / "short").write_text(text)
        assert sear.report("short")["incomplete"]
    (sear.folder / "time").write_text(CALLGRIND.replace("Dr Ir", "Ticks Memory"))
    text = sear.run("report", "time").stdout
    assert "7 Ticks" in text and "nstructions" not in text


@pytest.mark.parametrize("cost, is_told", [(99950, False), (50000, True)])
def test_a_callgrind_summary_may_exceed_its_lines(sear, cost, is_told):
    (sear.folder / "any").write_text(f"events: Ticks\nsummary: 100000\nfn=main\n1 {cost}\n")
    report = sear.report("any")
    assert (report["total"], report["incomplete"], report.says("summary")) == (cost, False, is_told)


@pytest.mark.parametrize("name", ["", "(7)", "(7) ", "???"])
def test_a_callgrind_object_may_have_no_name(sear, name):
    (sear.folder / "any").write_text(f"events: Ir\nob={name}\nfl={name}\nfn=main\n1 5\ncob={name}\ncfn=f\ncalls=1 2\n1 3\nfn=f\n2 3\n")
    assert costs(sear.report("any")) == [("main", 5, 8, 0), ("f", 3, 3, 1)]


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
    assert "line 5 brings the total past 2^63" in sear.error("report", "-", input=FOLDED + "main " + "9" * 30)
    (sear.folder / "big").write_text("main;x 1\n" * 150_000)
    assert sear.report("big")["total"] == 150_000
    assert "itself" in sear.error("export", "big", "-f", "folded", "-o", "big")
    (sear.folder / "cut").write_bytes(gzip.compress(FOLDED.encode())[:-12])
    assert "gzip" in sear.error("report", "cut")


@pytest.mark.parametrize("counts, expected, note", [
    (["3.0", "7."], [3, 7], None), (["310.25", "1.2e2"], [310, 120], "rounded"), (["0.25", ".5"], [250, 500], "thousandths"),
    (["2e-05", "1.5e-05"], [20, 15], "millionths"), ([str(2**62 + 1), "1"], [2**62 + 1, 1], None)])
def test_folded_counts_with_a_decimal_point(sear, counts, expected, note):
    (sear.folder / "any").write_text("main;a {}\nmain;b {}\n".format(*counts))
    assert sear.stacks("any") == {("main", "a"): expected[0], ("main", "b"): expected[1]}
    report = sear.report("any")
    assert report.says(note) if note else not report.says("counts")


def test_stray_lines_among_folded_stacks_are_skipped_and_told(sear):
    (sear.folder / "any").write_text("// by a tool\n" + FOLDED + "main;oops\n10\nmain -5\n")
    report = sear.report("any")
    assert report["total"] == 40 and report.says("4 lines are skipped") and report.says("first is line 1")


def test_tags_and_folders(known):
    for folder in [".sear", "runs", "empty"]:
        (known.folder / folder).mkdir()
    (known.folder / "runs" / "a.sear").write_bytes((known.folder / "made.sear").read_bytes())
    (known.folder / "made.sear").rename(known.folder / ".sear" / "base.sear")
    assert [known.report(*words)["total"] for words in [["base"], ["runs"], []]] == [100] * 3
    assert "no recording" in known.error("report", "empty")
