"""Bad input gets one message that names the cause, the right status, and loses nothing."""

import os
import pty
import resource
import shutil
from pathlib import Path

import pytest
from harness import PATIENCE, STATISTICAL
from format_writer import Recording, columns, framed


@pytest.mark.parametrize("contents, mode, status, cause", [
    (None, 0, 127, "not found"),
    (b"#!/bin/sh\n", 0o644, 126, "chmod +x"),
    (b"\x7fELF" + bytes(100), 0o755, 126, "damaged"),
    (b"#!/no/such/shell\n", 0o755, 127, "/no/such/shell"),
    (b"#!/bin/sh\r\ntrue\r\n", 0o755, 127, "line ends"),
])
def test_a_program_that_cannot_start_spares_the_earlier_recording(sear, contents, mode, status, cause):
    sear.run("record", "true")
    earlier = (sear.folder / "profile.sear").read_bytes()
    if contents:
        (sear.folder / "program").write_bytes(contents)
        (sear.folder / "program").chmod(mode)
    assert cause in sear.error("record", "./program", status=status)
    assert (sear.folder / "profile.sear").read_bytes() == earlier
    assert set(os.listdir(sear.folder)) <= {"profile.sear", "program"}


def test_a_script_without_an_interpreter_line_runs(sear):
    (sear.folder / "plain-text").write_text("echo ran\n")
    (sear.folder / "plain-text").chmod(0o755)
    assert sear.run("record", "./plain-text").stdout == "ran\n"
    assert "./plain-text" in sear.error("record", "plain-text", status=127)


def test_the_earlier_recording_is_kept_as_old(sear):
    sear.run("record", "true", "first")
    sear.run("record", "true", "second")
    assert sear.report("profile.sear.old")["run"]["command"] == ["true", "first"]
    assert sear.report()["run"]["command"] == ["true", "second"]


@pytest.mark.parametrize("flags, cause", [
    ("-o /no/such/folder/x", "No such file"), ("-o /usr/x.sear", "Permission denied"), ("-o /usr", "Permission denied"),
    ("-o /dev/full", "No space left"), ("-o -", "standard output"), ("-r 0", "--rate"), ("-r fast", "--rate"),
    ("-r 50MHz", "kernel's limit"), ("-d soon", "--duration"), ("--stacks all", "auto, window or exact"),
    ("--rat 5", "--rate?"), ("--open -o /dev/null", "no regular file"),
])
def test_record_refuses_before_running_anything(sear, flags, cause):
    assert cause in sear.error("record", *flags.split(), "--", "touch", "ran", status=125)
    assert not os.listdir(sear.folder)


def test_a_program_is_never_taken_for_an_earlier_recording(sear):
    shutil.copy("/bin/true", sear.folder / "program").chmod(0o777)
    assert "it is a program" in sear.error("record", "-o", "program", "./program", status=125)


def test_no_command(sear):
    assert "no command" in sear.error("record", status=125)
    assert "sear report" in sear.error("reprot")


def test_a_disk_that_fills_spares_the_program_and_what_was_written(sear, shapes):
    done = sear.run("record", shapes, "threads", "3000", status=125,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16000, 16000)))
    assert done.stdout == "finished\n" and done.stderr.count("cannot write") == 1
    assert sear.report().share("worker") > 0.9


@pytest.mark.timing
def test_a_run_too_short_for_a_sample(sear):
    assert "--rate" in sear.run("record", "-r", "5", "true").stderr, STATISTICAL
    assert sear.report()["rows"] == [] and "No samples" in sear.run("report").stdout
    assert "mostly off the CPU" in sear.run("record", "-r", "5", "sleep", "0.5").stderr, STATISTICAL


def test_an_ending_chooses_the_format(sear, shapes):
    sear.run("record", "-o", "out.folded", shapes, "flat", "100")
    assert ";main;flat;burn_ms;burn " in (sear.folder / "out.folded").read_text()
    assert sorted(os.listdir(sear.folder)) == ["out.folded", "out.sear"]


@pytest.mark.parametrize("contents, cause", [
    (b"", "empty"), (b"main;work ten\n" * 9, "not a sear recording"),
    (Path("/bin/true").read_bytes(), "not a sear recording"),
    (framed([], version=3), "format version 3"), (framed([]), "nothing in it"),
    (framed(Recording(kind="dream").chunks()), "unknown kind"),
], ids=range(6))
def test_files_that_are_no_recording(sear, contents, cause):
    (sear.folder / "file").write_bytes(contents)
    assert cause in sear.error("report", "file")
    assert cause in sear.error("export", "file", "-f", "folded", "-o", "out")
    assert os.listdir(sear.folder) == ["file"]


def test_reader_mistakes(sear):
    assert "no recording" in sear.error("report")
    assert "No such file" in sear.error("report", "absent.sear")
    made = Recording()
    made.sample([], thread=made.thread(5, "main", 5, "app"))
    made.save(sear)
    for words, cause in [("report --focus (", "regular expression"), ("report --thread x", "main (5)"),
                         ("report --from 2 --to 1", "empty"), ("report --top -1", "whole number"),
                         ("report a b", "'b'"), ("report --top", "needs a value"), ("export -f pdf", "folded"),
                         ("export -f folded -o /dev/full", "No space"),
                         ("export -f folded -o made.sear", "recording itself")]:
        assert cause in sear.error(*words.split())
    assert sear.report().row("[unknown]")["self"] == 1


def test_unknown_chunks_and_columns_are_skipped(sear):
    made = Recording()
    made.sample([], 7)
    made.samples[0]["later"] = 1
    (sear.folder / "made.sear").write_bytes(framed([("WHAT", b"?"), *made.chunks()]))
    report = sear.report()
    assert report["total"] == 7 and not report["damage"]


@pytest.mark.parametrize("tag, row", [
    ("STAK", {"id": 8, "parent": 8}), ("STAK", {"id": 99}), ("STAK", {"id": 0}), ("STAK", {"id": 8, "location": 5}),
    ("FUNC", {"id": 1, "name": 999}), ("FRAM", {"id": 1, "inlined_into": 1}),
])
def test_references_that_lead_nowhere(sear, tag, row):
    (sear.folder / "made.sear").write_bytes(framed([*Recording().chunks()[:-1], (tag, columns([row])), ("DONE", b"")]))
    assert "damaged" in sear.report()["damage"]


@pytest.mark.parametrize("command", ["record", "lake", "cargo", "report", "open", "export", "merge", "demangle"])
def test_help(sear, command):
    text = sear.run(command, "--help").stdout
    assert "Example" in text and max(map(len, text.splitlines())) <= 80
    assert command in sear.run("--help").stdout


def on_a_terminal(sear, *words, columns):
    controller, terminal = pty.openpty()
    with open(controller, "rb", buffering=0) as screen, open(terminal, "wb", buffering=0) as its_end:
        sear.start(*words, stdout=its_end, stderr=its_end, env={"COLUMNS": columns}).wait(PATIENCE)
        its_end.write(b"\0")
        return b"".join(iter(lambda: screen.read(1), b"\0")).decode().splitlines()


def test_a_message_is_wrapped_only_on_a_terminal_and_loses_nothing(sear):
    path = "/no/such/" + "folder/" * 9 + "a.sear"
    for words, whole in [(["report", path], path), (["report"], "sear record -- COMMAND")]:
        piped = sear.error(*words, env={"COLUMNS": "40"})
        lines = on_a_terminal(sear, *words, columns="40")
        assert len(piped.splitlines()) <= 2 < len(lines)
        assert " ".join(lines).split() == piped.split() and any(whole in line for line in lines)
        assert all(len(line) <= 40 or len(line.split()) == 1 for line in lines)
