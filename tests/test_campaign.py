"""`sear count` with tags and builds, `total`, `list tags`, and the callgrind engine."""

import json
import os
import re

import pytest
import viewer_checks as viewers
from harness import PROGRAMS, need, tool

CALLGRIND = ["--engine", "callgrind"]


@pytest.fixture
def tally(build):
    return build("tally.c", "-g")


def total(sear, tag):
    return int(sear.run("total", tag).stdout)


def kept(sear):
    return {path.name: path.read_bytes() for path in (sear.folder / ".sear").iterdir()}


def test_a_tag_keeps_three_files_that_agree(sear, tally):
    done = sear.run("count", tally, "100000")
    assert done.stdout == f"{sear.folder}\n"
    assert done.stderr.splitlines()[-1] == f"TAG=head total Ir = {total(sear, 'head')}"
    assert sorted(kept(sear)) == ["cg.head.annot.txt", "cg.head.out", "head.sear"]
    whole, own = viewers.callgrind_costs(sear.folder / ".sear" / "cg.head.out")
    assert (whole, own["spin"]) == (total(sear, "head"), 200002)

    sear.run("count", "--tag", "more", "--threshold", "50%", tally, "900000")
    tables = {tag: kept(sear)[f"cg.{tag}.annot.txt"].decode() for tag in ["head", "more"]}
    assert "1,800,002" in tables["more"] and "_dl_" not in tables["more"] and "_dl_" in tables["head"]


def test_the_list_of_tags(sear, tally):
    assert "no tags" in sear.run("list", "tags").stderr
    sear.run("count", "--tag", "zebra", tally, "1")
    sear.run("count", "--tag", "é'", tally, "1", "3", status=3)
    (sear.folder / ".sear" / "broken.sear").write_text("nothing")
    done = sear.run("list", "tags")
    assert "broken" in done.stderr
    assert [re.split("  +", line)[:3] for line in done.stdout.splitlines()] == [
        ["Tag", "Total", "Ending"], ["zebra", f"{total(sear, 'zebra'):,}", "ok"],
        ["é'", f"{total(sear, chr(233) + chr(39)):,}", "exit 3"]]
    first = json.loads(sear.run("list", "TAGS", "--format", "json").stdout)["tags"][0]
    assert (first["tag"], first["total"], first["command"]) == ("zebra", total(sear, "zebra"), [str(tally), "1"])


def test_the_build_is_not_counted_and_the_command_runs_elsewhere(sear, tally):
    script = f"echo to-log; echo also >&2; mkdir 'a b'; cp {tally} 'a b'; {tally} 5000000"
    done = sear.run("count", "--build", script, "-C", "a b", "./tally", "10")
    assert done.stdout == f"{sear.folder}/a b\n" and "to-log" not in done.stderr
    assert kept(sear)["build.head.log"].startswith(b"to-log\nalso\n")
    assert sear.report("head").row("spin")["self"] == 22
    assert "cannot enter absent" in sear.error("count", "-C", "absent", tally, "1", status=125)


def test_a_failure_leaves_a_good_baseline_alone(sear, tally):
    sear.run("count", "--tag", "base", tally, "10")
    good = kept(sear)
    text = sear.run("count", "--tag", "base", "--build", "echo the reason; exit 4", tally, "20", status=125).stderr
    assert "the reason" in text and "status 4" in text
    sear.run("count", "--tag", "base", "./absent", status=127)
    for ending, status in [("3", 3), ("crash", 139)]:
        text = sear.run("count", "--tag", "base", tally, "20", ending, status=status).stderr
        assert "does not take the tag base" in text and "TAG=base.failed total" in text
        assert sear.report("base.failed").row("spin")["self"] == 42
    assert good.items() <= kept(sear).items()
    assert "signal 11" in sear.run("total", "base.failed").stderr
    assert "base is an earlier run" in sear.run("diff", "base", "base").stderr

    sear.run("count", "--tag", "base", tally, "30")
    assert [sear.report(tag).row("spin")["self"] for tag in ["base", "base.old"]] == [62, 22]
    assert "earlier run" not in sear.run("diff", "base.old", "base").stderr


def test_a_program_that_always_fails_can_be_followed(sear, tally):
    for rounds in ["10", "20"]:
        assert "TAG=head total" in sear.run("count", tally, rounds, "1", status=1).stderr
    sear.run("count", tally, "30", "crash", status=139)
    assert sear.report("head").row("spin")["self"] == 42


def test_one_file_in_place_of_a_tag(sear, tally):
    done = sear.run("count", "-o", "run.sear", tally, "10")
    assert done.stderr.endswith(f"\ntotal Ir = {total(sear, 'run.sear')}\n")
    assert "run.sear.old" in sear.run("count", "-o", "run.sear", tally, "10", "2", status=2).stderr
    sear.run("count", "-o", "flames.svg", tally, "1000000")
    assert "spin" in (sear.folder / "flames.svg").read_text()
    assert sorted(os.listdir(sear.folder)) == ["flames.sear", "flames.svg", "run.sear", "run.sear.old"]


@pytest.mark.parametrize("flags, message", [
    (["--tag", "../out"], "cannot be a tag"), (["--tag", ".."], "cannot be a tag"), (["--tag", "a.old"], "cannot end"),
    (["--tag", "a", "-o", "b"], "-o cannot go with --tag"), (["--threshold", "0"], "--threshold cannot be"),
    (["--threshold", "101"], "--threshold cannot be"), (["--cpu", "z80"], "x86-64-v3"),
    (["-o", "absent/a.sear"], "cannot write"), ([*CALLGRIND, "--hermetic"], "has no --hermetic"),
    (["--platform", "linux/arm64"], "needs a container"), (["--debug-dir", "absent"], "cannot look in absent"),
])
def test_mistakes_come_before_the_build(sear, flags, message):
    assert message in sear.error("count", "--build", "touch built", *flags, "true", status=125)
    assert os.listdir(sear.folder) == []


def test_an_unknown_tag_lists_the_known_ones(sear, tally):
    sear.run("count", "--tag", "base", tally, "1")
    assert "the tags are: base" in sear.error("total", "bsae")


def test_flags_of_the_other_collector(sear):
    assert "--tag needs --count" in sear.error("cargo", "--tag", "a", status=125)
    assert "--rate cannot go with --count" in sear.error("lake", "app", "--count", "--rate", "9", status=125)


@pytest.mark.parametrize("engine", ["translator", "callgrind"])
def test_forks_and_execs_count_once(sear, tally, engine):
    need("valgrind")
    sear.run("count", "--engine", engine, tally, "100000", "5", "family", status=5)
    report = sear.report("head")
    assert (report.row("spin")["self"], report.row("spin")["calls"]) == (3 * 200002, 3)
    assert report["run"]["engine"] == engine and not report.says("incomplete")


@pytest.mark.parametrize("engine", ["translator", "callgrind"])
def test_a_loop_is_no_call_but_a_recursion_is(sear, build, engine):
    need("valgrind")
    sear.run("count", "--engine", engine, build("loop_at_entry.c", "-g"))
    report = sear.report("head")
    assert [report.row("countdown")[key] for key in ("calls", "self", "total")] == [2, 602, 602]
    assert [report.row(name)["calls"] for name in ("descend", "bounce")] == [6, 10]
    assert not report.says("could not be read")


@pytest.mark.once
def test_callgrind_s_total_and_region(sear, tally):
    need("valgrind")
    sear.run("count", *CALLGRIND, "--region", "spin", tally, "1000")
    assert total(sear, "head") == 2002
    sear.run("count", "--tag", "own", "--region", "spin", tally, "1000")
    assert "callgrind" in sear.run("diff", "own", "head").stdout
    sear.run("count", *CALLGRIND, "--tag", "none", "--region", "absent", "true", status=125)
    [note] = sear.report("none")["notes"]
    assert "'absent' was entered" in note
    assert "cannot run ./absent" in sear.run("count", *CALLGRIND, "./absent", status=127).stderr
    assert "install valgrind" in sear.error("count", *CALLGRIND, tally, status=125, env={"PATH": "/absent"})
    sear.run("count", *CALLGRIND, "sh", "-c", "sh -c 'kill -9 $PPID; sleep 0' || true & wait")
    assert sear.report("head.failed").says("a process was killed")


def test_callgrind_on_clang_s_dwarf_5(sear):
    need("valgrind")
    for name in ["bin", "lib", "tmp"]:
        (sear.folder / name).mkdir()
        (sear.folder / name).chmod(0o777)
    (sear.folder / "second.c").write_text("int second(void) { return 2; }")
    (sear.folder / "main.c").write_text("""
        #include <stdio.h>
        static inline __attribute__((always_inline)) int greet(char *name) { return puts(name); }
        int second(void);
        int main(int count, char **words) { greet(words[0]); return second() - 2; }""")
    # It takes a second unit to make valgrind give up.
    clang = ["clang", "-O2", "-gdwarf-5", PROGRAMS / "library.c"]
    tool(*clang, sear.folder / "second.c", "-shared", "-fPIC", "-o", sear.folder / "lib" / "libsecond.so")
    program = sear.folder / "bin" / "app"
    tool(*clang, sear.folder / "main.c", f"-L{sear.folder}/lib", "-lsecond", "-Wl,-rpath,$ORIGIN/../lib", "-o", program)
    before = program.read_bytes(), program.stat().st_mtime_ns
    done = sear.run("count", *CALLGRIND, "bin/app", env={"TMPDIR": str(sear.folder / "tmp")})
    assert done.stdout.endswith("bin/app\n")
    report = sear.report("head")
    assert (report.row("greet")["line"], report.row("second")["module"]) == (3, "libsecond.so")
    assert before == (program.read_bytes(), program.stat().st_mtime_ns)
    assert [os.listdir(sear.folder / name) for name in ["bin", "lib", "tmp"]] == [["app"], ["libsecond.so"], []]
