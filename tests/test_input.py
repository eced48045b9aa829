"""A program that runs several times gets the same input each time, and sear takes no more than it read."""

import os
import pty
import signal
import socket
import subprocess
import threading

import pytest
from collectors import ALL_COLLECTORS, PATIENCE, command_of, environment_of, job
from harness import wait_until
from rooflines import needs_translator

pytestmark = needs_translator
TWICE = pytest.mark.parametrize("command", [["roofline"], ["stat", "--repeat", "2"], ["stat", "--exact"]], ids=" ".join)
TEXT = "".join(f"{number}," for number in range(100_000))


def run_twice(sear, command, *program, **options):
    """What the program read, which must be the same in both runs."""
    sear.run(*command, *program, env=environment_of(sear), **options)
    runs = (sear.folder / "seen").read_text()
    assert runs[:len(runs) // 2] == runs[len(runs) // 2:]
    return runs[:len(runs) // 2 - 1]


def source_of_text(sear, kind):
    if kind == "file":
        (sear.folder / "input").write_text(TEXT)
        return open(sear.folder / "input")
    reading, writing = os.pipe() if kind == "pipe" else (end.detach() for end in socket.socketpair())

    def write():
        with open(writing, "w") as stream:
            stream.write(TEXT)

    threading.Thread(target=write, daemon=True).start()
    return open(reading)


@TWICE
@pytest.mark.parametrize("kind", ["pipe", "socket", "file"])
@pytest.mark.parametrize("size", [0, 200_003])
def test_what_the_program_does_not_read_stays(sear, build, command, kind, size):
    with source_of_text(sear, kind) as source:
        assert run_twice(sear, command, build("reads.c"), "read", str(size), stdin=source) == TEXT[:size]
        assert source.read() == TEXT[size:]


@ALL_COLLECTORS
def test_no_collector_takes_input_for_itself(sear, build, collector):
    with source_of_text(sear, "pipe") as source:
        with job(sear, [*command_of(sear, build, collector), build("reads.c"), "read", "5"], stdin=source) as process:
            process.communicate(timeout=PATIENCE)
        assert (process.returncode, source.read()) == (0, TEXT[5:])


def test_the_end_of_the_input_reaches_both_runs(sear, build):
    assert run_twice(sear, ["roofline"], build("reads.c"), "poll", "4000000", input=TEXT) == TEXT


def test_no_byte_is_lost_while_the_writer_races_with_the_reader(sear):
    """Tiny writes from another CPU often land between two steps of the relay."""
    cpus = sorted(os.sched_getaffinity(0))
    (sear.folder / "input").write_text(TEXT * 10)
    writer = ["sh", "-c", f'taskset -c {cpus[0]} dd if=input bs=64 status=none | taskset -c {cpus[-1]} "$@"', "sh"]
    alone = subprocess.check_output([*writer, "cksum"], **sear.options())
    for _ in range(6):
        assert sear.run("stat", "--repeat", "2", "cksum", wrapper=writer).stdout == alone * 2


def test_a_repeat_may_read_further_than_the_run_before(sear):
    with source_of_text(sear, "pipe") as source:
        done = sear.run("stat", "--repeat", "3", "sh", "-c", "echo >> runs; head -c $(wc -l < runs)", stdin=source)
        assert (done.stdout, source.read()) == (TEXT[:1] + TEXT[:2] + TEXT[:3], TEXT[3:])


def test_messages_are_taken_whole(sear, build):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        for message in (b"one", b"two", b"three"):
            ours.send(message)
        assert run_twice(sear, ["roofline"], build("reads.c"), "read", "6", stdin=theirs) == "onetwo"
        assert theirs.recv(9, socket.MSG_DONTWAIT) == b"three"


@pytest.mark.parametrize("how, size", [("read", 0), *((how, 8) for how in ["read", "poll", "select", "epoll", "nonblocking"])])
def test_what_is_typed_ahead_stays_for_the_shell(sear, build, how, size):
    typed = "one\ntwo\nthree\n"
    controller, terminal = pty.openpty()
    with open(controller, "wb", buffering=0) as keyboard, open(terminal, "rb", buffering=0) as shell:
        keyboard.write(typed.encode())
        assert run_twice(sear, ["roofline"], build("reads.c"), how, str(size), stdin=shell,
                         wrapper=["setsid", "--ctty"]) == typed[:size]
        keyboard.write(b"\x04")
        assert b"".join(iter(lambda: shell.read(99), b"")).decode() == typed[size:]


@pytest.mark.parametrize("ending", ["a signal to the group", "sear is killed"])
def test_the_input_goes_on(sear, ending):
    with job(sear, [sear.program, "roofline", "sh", "-c", "trap '' TERM; echo ready; cat"]) as process:
        assert process.stdout.readline() == "ready\n"
        if ending == "sear is killed":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGTERM)
        assert process.communicate(TEXT, timeout=PATIENCE)[0] == TEXT


def test_a_process_that_stays_behind_keeps_its_input(sear):
    script = "mkdir first 2>/dev/null || exit 0; exec 3<&0; { read line <&3; echo $line > late; } >&- 2>&- &"
    with job(sear, [sear.program, "stat", "--repeat", "2", "sh", "-c", script], stderr=subprocess.DEVNULL) as process:
        assert process.wait(PATIENCE) == 0
        process.communicate("still here\n", timeout=PATIENCE)
    wait_until(lambda: (sear.folder / "late").exists() and (sear.folder / "late").read_text() == "still here\n")


def test_without_room_for_the_input_there_is_no_second_run(sear):
    done = sear.run("stat", "--repeat", "2", "wc", "-c", input=TEXT, wrapper=["prlimit", "--fsize=100000"])
    assert done.stdout == f"{len(TEXT)}\n" and "no room" in done.stderr
