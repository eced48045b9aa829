"""`sear lake`, with the real Lean toolchain."""

import gzip
import os
import signal

import pytest
import viewer_checks as viewers
from collectors import PATIENCE, job
from harness import ROOT, conda_tool
from served import serving
from traced import memory

SORT = "List.MergeSort.Internal.mergeSortTR₂"


class Workspace:
    def __init__(self, sear):
        self.sear = sear
        self.folder = sear.folder / "my 'sort' é"
        (self.folder / "below").mkdir(parents=True)
        for name in ["lakefile.toml", "Main.lean", "Numbers.lean"]:
            (self.folder / name).write_bytes((ROOT / "examples" / "mergesort" / name).read_bytes())
        for folder in [self.folder, self.folder / "below"]:
            folder.chmod(0o777)
        env = {"PATH": f"{conda_tool('lean4=4.33')}/bin:/usr/bin:/bin", "HOME": str(sear.folder)}
        self.options = {"env": env, "cwd": self.folder}

    def run(self, *words, **options):
        return self.sear.run("lake", *words, **{**self.options, **options})

    def error(self, *words):
        text = self.run(*words, status=125).stderr
        assert not list(self.folder.glob("profile*"))
        return text


@pytest.fixture
def workspace(sear):
    return Workspace(sear)


def test_allocations_belong_to_definitions(sear, workspace):
    def blocks(count):
        workspace.run("mergesort", "--allocs", "--", str(count))
        rows = memory(sear, workspace.folder / "profile.sear", "--show", "allocated", "--sort", "blocks", "--by", "function")["rows"]
        assert not rows[0]["name"].startswith(("lean_", "lean::", "List."))
        return {row["name"]: row["blocks"] for row in rows}

    few, many = blocks(1000), blocks(3000)
    # Each number takes one cell of a list.
    assert 2000 in [many[name] - few[name] for name in few if name in many], many
    assert "needs --allocs" in workspace.run("mergesort", "--mmap", status=125).stderr


def test_from_a_target_to_the_firefox_profiler(sear, workspace):
    below = workspace.folder / "below"
    with serving(sear, "lake", "mergesort", "-P", "0", "--", "300000", "a 'b' é", "--rate",
                 **{**workspace.options, "cwd": below}) as server:
        assert server.process.stdout.readline() == "sorted 300000 numbers; arguments: [300000, a 'b' é, --rate]\n"
        assert all(step in server.text for step in ["building mergesort", "recording", "demangled"])
        assert sorted(os.listdir(below)) == ["profile-demangled.json.gz", "profile-demangled.sear"]
        report = sear.report(below / "profile-demangled.sear")
        assert report.whole_share() >= 0.98
        for source in [below / "profile-demangled.json.gz", server.link]:
            assert SORT in viewers.node("firefox.mjs", source, "thread", "functions", "--search", "mergeSortTR")
            summary = viewers.firefox_summary(source)
            assert summary["total"] == report["total"]
    assert summary["categories"]["Standard library"] > report.sampled() / 2
    assert summary["categories"]["Own code"] > 0 and summary["categories"]["Reference counting and allocation"] > 0

    workspace.run("mergesort", "--raw", "--no-serve", "--rate", "2000", "-o", "raw.gz", "--", "100000")
    raw = gzip.decompress((workspace.folder / "raw.gz").read_bytes()).decode()
    assert "List_MergeSort_Internal_mergeSortTR_u2082" in raw and SORT not in raw
    assert sear.report(workspace.folder / "raw.sear")["run"]["rate_hz"] == 2000
    workspace.run("mergesort", "--no-serve", "-o", "raw.gz", "--", "10")
    assert gzip.decompress((workspace.folder / "raw.gz.old").read_bytes()).decode() == raw
    workspace.run("mergesort", "--no-serve", "-o", "sort.folded", "--", "100000")
    assert SORT in (workspace.folder / "sort.folded").read_text()


def test_a_lean_file_is_checked_with_its_imports_and_the_package_options(sear, workspace):
    workspace.run("Main.lean", "--no-serve")
    report = sear.report(workspace.folder / "profile-demangled.sear")
    assert report.whole_share() >= 0.95 and report.share("Lean.finalizeImport") > 0.1
    # Without the package's autoImplicit = false, Lean accepts this.
    (workspace.folder / "Loose.lean").write_text("def same (x : a) := x\n")
    assert "Unknown identifier" in workspace.run("Loose.lean", "--no-serve", status=1).stdout


def test_mistaken_targets(workspace):
    assert "no target 'sort'" in workspace.error("sort")
    assert "is a library" in workspace.error("Numbers")
    assert "Absent.lean" in workspace.error("Absent.lean")
    for words in [["sort"], ["Numbers"], []]:
        assert "executable: mergesort\n" in workspace.error(*words)
    assert "building" not in workspace.error("mergesort", "-o", "/no/such/folder/x.json")


def test_a_built_program_is_sent_to_record(sear):
    (sear.folder / "my app").write_text("")
    (sear.folder / "my app").chmod(0o755)
    for name in ["my app", "./my app"]:
        assert "sear record --open -- './my app'" in sear.error("lake", name, status=125)


@pytest.mark.parametrize("name, text", [
    ("lakefile.toml", "\ufeffname = 'p'\r\n[[ lean_exe ]]\r\n\r\nname='one'\r\n[[lean_lib]]\r\nname = 'L'\r\n"
                      '[[lean_exe]] # c\r\n  root = "M"\r\n  name = "two-b"'),
    ("lakefile.lean", "import Lake\nopen Lake DSL\npackage p\n@[default_target] lean_exe one where\n  root := `M\n"
                      "-- lean_exe gone\n/-\nlean_exe old\n-/\nlean_lib L\nlean_exe «two-b» {}\n"),
], ids=["toml", "lean"])
def test_targets_are_listed_from_either_configuration(workspace, name, text):
    (workspace.folder / "lakefile.toml").unlink()
    (workspace.folder / name).write_text(text)
    assert "executable: one, two-b\n" in workspace.error()


def test_a_failed_build_shows_lakes_output_and_stops(workspace):
    (workspace.folder / "Numbers.lean").write_text("def scrambled := missing\n")
    text = workspace.error("mergesort")
    assert "Unknown identifier `missing`" in text and "the build failed" in text and "recording /" not in text


def test_no_workspace_and_no_lake(sear, workspace):
    assert "no lakefile" in workspace.run("mergesort", cwd=sear.folder, status=125).stderr
    assert "lake is not on the PATH" in sear.error("lake", "mergesort", status=127, env={"PATH": str(sear.folder)})


def test_a_lake_without_query_is_told_from_a_failed_build(sear):
    (sear.folder / "lakefile.toml").write_text("")
    (sear.folder / "lake").write_text("#!/bin/sh\necho \"error: unknown command '$1'\" >&2\nexit 1\n")
    (sear.folder / "lake").chmod(0o755)
    message = sear.run("lake", "app", status=125, env={"PATH": str(sear.folder)}).stderr
    assert "too old" in message and ".lake/build/bin/app" in message


def test_help_explains_the_names(sear):
    text = sear.run("lake", "--help").stdout
    assert all(mark in text for mark in ["[arity↓]", "[boxed]", "[λ]", "[jp]", "[closed]", "[private]", "[impl]", "spec at"])


def test_counting_a_target(sear, workspace):
    done = workspace.run("mergesort", "--count", "--", "20000")
    report = sear.report(workspace.folder / ".sear" / "head.sear")
    assert done.stdout.startswith("sorted 20000 numbers") and any(SORT in name for name in report.names())
    assert done.stderr.endswith(f"TAG=head total Ir = {report['total']}\n")


def test_ctrl_c_ends_sear_after_both_files_are_written(sear, workspace):
    (workspace.folder / "Main.lean").write_text(
        'def main : IO Unit := do\n  IO.println "ready"\n  (← IO.getStdout).flush\n  discard (← IO.getStdin).getLine\n')
    with job(sear, [sear.program, "lake", "mergesort", "--no-serve"], **workspace.options) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
    assert sear.report(workspace.folder / "profile-demangled.sear")["run"]["exit_status"] == 130
    assert (workspace.folder / "profile-demangled.json.gz").exists()
