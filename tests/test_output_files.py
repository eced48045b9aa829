"""No run is lost, no file is destroyed or opened to others by surprise, and no temporary file stays."""

import os
import signal
import stat
import struct

import pytest
from collectors import ALL_COLLECTORS, PATIENCE, command_of, environment_of, job, members_of
from harness import AS_USER, NOBODY, PROGRAMS, need, need_root, tool, wait_until
from rooflines import needs_translator

# What programs/faults.c does.
STATUS, FINISHED = 3, "finished after 0 bytes\n"
CALLGRIND = ["count", "--engine", "callgrind"]


def files(sear):
    return set(os.listdir(sear.folder))


def temporary_files(sear):
    return os.listdir(environment_of(sear)["TMPDIR"])


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def make(sear, name, mode=0o644):
    path = sear.folder / name
    path.write_text("the user's")
    if AS_USER:
        os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    path.chmod(mode)
    return path


def waiting(sear, build, collector, output):
    return job(sear, [*command_of(sear, build, collector), "-o", output, build("faults.c", "-g")])


def export_name(collector):
    return "out.csv" if collector == "stat" else "out.html"


def unfinished_name(collector):
    return "out.sear" + ".partial" * (collector in ("count", "callgrind", "stat", "roofline"))


@ALL_COLLECTORS
def test_an_export_has_its_recording_beside_it_and_both_stay_private(sear, build, collector):
    export = make(sear, export_name(collector), 0o640)
    with waiting(sear, build, collector, export.name) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until((sear.folder / unfinished_name(collector)).exists)
        assert {mode_of(path) for path in sear.folder.iterdir()} == {0o640}
        errors = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == STATUS and "wrote out.sear" in errors and export.read_text() != "the user's"
    assert not sear.report("out.sear")["damage"] and files(sear) - {export.name + ".old"} == {export.name, "out.sear"}
    assert {mode_of(path) for path in sear.folder.iterdir()} == {0o640} and not temporary_files(sear)


@ALL_COLLECTORS
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["sear", "group"])
def test_a_killed_run_keeps_its_recording_and_nothing_else(sear, build, collector, send):
    kept = sear.folder / unfinished_name(collector)
    with waiting(sear, build, collector, export_name(collector)) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: kept.exists() and kept.stat().st_size)
        send(process.pid, signal.SIGKILL)
        process.wait()
        assert process.communicate(timeout=PATIENCE)[0] == (FINISHED if send is os.kill else "")
        wait_until(lambda: not members_of(process.pid) and not temporary_files(sear))
    assert files(sear) == {kept.name} and sear.report(kept.name)["run"]["command"]


@ALL_COLLECTORS
def test_ctrl_c_and_a_failure_leave_no_temporary_file(sear, build, collector):
    with job(sear, [*command_of(sear, build, collector), "-o", export_name(collector), "./absent"]) as process:
        process.communicate(timeout=PATIENCE)
    assert (process.returncode, files(sear), temporary_files(sear)) == (127, set(), [])
    with waiting(sear, build, collector, "out.sear") as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=PATIENCE)
    assert (files(sear), temporary_files(sear)) == ({"out.sear"}, [])


def test_a_file_system_without_nameless_files(sear, build):
    wrapper = [build("refuse.c"), "O_TMPFILE"]
    export = make(sear, "out.html", 0o600)
    with job(sear, [*wrapper, sear.program, "record", "-o", export.name, build("faults.c", "-g")]) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: files(sear) == {".sear-0.tmp", "out.html", "out.sear"})
        assert mode_of(sear.folder / ".sear-0.tmp") == 0o600
    wait_until(lambda: files(sear) == {"out.html", "out.sear"})
    sear.run("record", "-o", "other.sear", "true", wrapper=wrapper)
    sear.run("export", "other.sear", "-o", export.name, wrapper=wrapper)
    assert files(sear) == {"out.html", "out.sear", "other.sear"} and mode_of(export) == 0o600


def test_the_recording_beside_an_export_destroys_no_file_of_the_user(sear):
    def commands():
        return {name: sear.report(name)["run"]["command"][-1] for name in files(sear) if ".sear" in name}

    for run in "123":
        sear.run("record", "-o", "often.svg", "true", run)
    assert commands() == {"often.sear": "3", "often.sear.old": "2"}
    sear.run("record", "-o", "often.sear", "true", "mine")
    for run in "456":
        sear.run("record", "-o", "often.svg", "true", run)
    assert commands() == {"often.sear": "4", "often.sear.old": "mine", "often.svg.sear": "6", "often.svg.sear.old": "5"}


def test_a_recording_that_the_user_has_renamed_is_theirs(sear):
    sear.run("record", "-o", "first.svg", "true", "mine")
    (sear.folder / "first.sear").rename(sear.folder / "base.sear")
    for _ in range(2):
        sear.run("record", "-o", "base.svg", "true")
    assert sear.report("base.sear.old")["run"]["command"][-1] == "mine"


def test_a_name_beside_an_export_that_cannot_be_taken(sear):
    (sear.folder / "folder.sear").mkdir()
    make(sear, "locked.sear", 0o444)
    for name in ("folder", "locked"):
        assert f"wrote {name}.svg.sear" in sear.run("record", "-o", f"{name}.svg", "true").stderr
    assert (sear.folder / "locked.sear").read_text() == "the user's"


def test_a_failed_export_says_where_the_run_is(sear):
    (sear.folder / "full.svg").symlink_to("/dev/full")
    assert "kept in full.sear" in sear.run("record", "-o", "full.svg", "true", status=125).stderr
    assert not sear.report("full.sear")["damage"]


@pytest.mark.parametrize("words", [["export", "-f", "svg"], ["report"], ["merge", "profile.sear"], ["import"],
                                   ["query", "SELECT 1"]], ids=lambda words: words[0])
def test_readers_keep_modes_and_follow_links(sear, words):
    sear.run("record", "true")
    words = [*words, "profile.sear"] if words[0] != "query" else words
    (sear.folder / "below").mkdir()
    (sear.folder / "below").chmod(0o777)
    (sear.folder / "link").symlink_to("below/second")
    (sear.folder / "below" / "second").symlink_to("target")
    target = sear.folder / "below" / "target"
    sear.run(*words, "-o", "link")
    assert mode_of(target) == 0o644
    for mode in (0o600, 0o666):
        make(sear, target, mode)
        sear.run(*words, "-o", "link")
        assert mode_of(target) == mode and target.read_bytes() != b"the user's"
    assert (sear.folder / "link").is_symlink() and (sear.folder / "below" / "second").is_symlink()


@ALL_COLLECTORS
def test_collectors_follow_a_dangling_link(sear, build, collector):
    (sear.folder / "link.sear").symlink_to("target.sear")
    with job(sear, [*command_of(sear, build, collector), "-o", "link.sear", "true"]) as process:
        process.communicate(timeout=PATIENCE)
    assert files(sear) == {"link.sear", "target.sear"} and (sear.folder / "link.sear").is_symlink()
    assert not sear.report("link.sear")["damage"]


def test_the_earlier_file_is_no_more_open_than_the_one_that_it_replaces(sear):
    new, old = make(sear, "profile.sear", 0o664), make(sear, "profile.sear.old", 0o600)
    sear.run("record", "true")
    assert (mode_of(new), mode_of(old)) == (0o664, 0o600)


def test_the_owner_and_the_group_are_kept_where_that_is_allowed(sear):
    need_root("give a file to others")
    path, stranger = make(sear, "out.sear", 0o664), NOBODY.pw_gid - 1

    def replaced(**options):
        os.chown(path, NOBODY.pw_uid, stranger)
        sear.run("stat", "-o", path.name, "true", **options)
        (sear.folder / "out.sear.old").unlink()
        return path.stat().st_uid, path.stat().st_gid, mode_of(path)

    assert replaced(as_root=True) == replaced(extra_groups=[stranger]) == (NOBODY.pw_uid, stranger, 0o664)
    assert replaced() == (NOBODY.pw_uid, NOBODY.pw_gid, 0o644)


def test_an_access_list_is_kept_and_none_is_added(sear):
    # The owner and one more user may read and write, and the group nothing. Its bits in the mode are the mask.
    entries = [(0x01, 6, -1), (0x02, 6, 12345), (0x04, 0, -1), (0x10, 6, -1), (0x20, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    listed, plain = make(sear, "listed.sear"), make(sear, "plain.sear", 0o640)
    try:
        os.setxattr(listed, "system.posix_acl_access", rights)
    except OSError:
        pytest.skip("the temporary folder has no access lists")
    os.setxattr(sear.folder, "system.posix_acl_default", rights)
    for path in (listed, plain):
        sear.run("stat", "-o", path.name, "true")
    assert os.getxattr(listed, "system.posix_acl_access") == rights
    assert "system.posix_acl_access" not in os.listxattr(plain) and mode_of(plain) == 0o640


@needs_translator
def test_the_files_of_a_tag_keep_their_modes_and_links(sear):
    sear.run("count", "true")
    tags = sear.folder / ".sear"
    for path in tags.iterdir():
        path.chmod(0o600)
    (tags / "cg.head.out").rename(sear.folder / "graph")
    (tags / "cg.head.out").symlink_to("../graph")
    sear.run("count", "true", "again")
    sear.run("count", "false", status=1)
    assert (tags / "cg.head.out").is_symlink() and "again" in (sear.folder / "graph").read_text()
    assert {mode_of(path) for path in tags.iterdir()} == {0o600} and (tags / "cg.head.failed.out").exists()


def test_the_symbols_of_a_private_trace_are_private(sear, build):
    sear.run("trace", build("faults.c", "-g", "-finstrument-functions", "-finstrument-functions-exclude-file-list=work.h"),
             input="", status=STATUS)
    make(sear, "calls", 0o600)
    sear.run("convert", "profile.sear", "--type", "pola", "-o", "calls")
    assert mode_of(sear.folder / "calls") == mode_of(sear.folder / "calls.symtab") == 0o600


def test_callgrind_counts_exactly_in_parts_and_keeps_them_when_sear_is_killed(sear, build):
    need("valgrind")
    tally = build("tally.c", "-g")
    sear.run(*CALLGRIND, tally, "45000000")
    row = sear.report("head").row("spin")
    assert (row["self"], row["total"], row["calls"]) == (90_000_002, 90_000_002, 1)
    assert sear.report("head").row("main")["total"] > row["total"]
    partial = sear.folder / ".sear" / "head.sear.partial"
    with job(sear, [sear.program, *CALLGRIND, tally, str(10 ** 15)]):
        wait_until(lambda: partial.exists() and partial.stat().st_size and "spin" in sear.report("head.partial").names())
    report = sear.report("head.partial")
    assert report["incomplete"] and report.row("spin")["self"] > 10_000_000 and not sear.report("head")["incomplete"]
    wait_until(lambda: not temporary_files(sear))


def test_a_process_that_outlives_a_count_by_callgrind_runs_to_its_end(sear):
    need("valgrind")
    with job(sear, [sear.program, *CALLGRIND, "sh", "-c", "exec 3<&0; { echo > began; read line <&3; /bin/echo $line; } &"
                    "until [ -e began ]; do :; done"]) as process:
        assert process.wait(PATIENCE) == 0
        assert process.communicate("finished\n", timeout=PATIENCE)[0] == "finished\n"
    wait_until(lambda: not temporary_files(sear))


def test_what_a_copy_for_valgrind_writes_beside_itself_is_not_lost(sear):
    need("valgrind")
    (sear.folder / "main.c").write_text("""
        #include <stdio.h>
        int main(int count, char **words) {
            char path[999];
            snprintf(path, sizeof(path), "%s.log", words[0]);
            return fputs("written", fopen(path, "w")) < 0;
        }""")
    tool("clang", "-gdwarf-5", PROGRAMS / "library.c", sear.folder / "main.c", "-o", sear.folder / "app")
    sear.run(*CALLGRIND, "./app", env=environment_of(sear))
    assert (sear.folder / "app.log").read_text() == "written" and not temporary_files(sear)
