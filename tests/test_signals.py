"""Signals reach the program as they would without sear."""

import ctypes
import os
import pty
import select
import signal
import subprocess
import time
from pathlib import Path
from signal import SIGINT, SIGRTMIN, SIGTERM, SIGUSR1, SIGUSR2

import pytest
from collectors import ALL_COLLECTORS, PATIENCE, command_of, job, members_of
from harness import need, need_root, process_state, wait_until

# What programs/signalled.c exits with.
STATUS = 3
ORDINARY = [SIGTERM, SIGINT, signal.SIGHUP, signal.SIGQUIT, SIGUSR1, signal.SIGALRM, signal.SIGWINCH, signal.SIGPIPE,
            signal.SIGABRT, signal.SIGXCPU, signal.SIGVTALRM, signal.SIGPWR, SIGRTMIN + 2]


@pytest.fixture
def program(build):
    return build("signalled.c")


def next_line(process):
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], PATIENCE)[0], "nothing came"
        line += os.read(process.stdout.fileno(), 1) or pytest.fail("the program has ended")
    return line.decode().split()


def wait_for_program(process):
    word, pid = next_line(process)
    assert word == "ready"
    return int(pid)


def arrivals(process, expected):
    """Waits for that many. sear passes signals on in their order, so one more shows that no other follows."""
    numbers = [int(next_line(process)[0]) for _ in range(expected)]
    time.sleep(0.03)
    process.send_signal(SIGRTMIN + 9)
    while (number := int(next_line(process)[0])) != SIGRTMIN + 9:
        numbers.append(number)
    return numbers


def signal_as_timeout_does(process, number):
    os.kill(process.pid, number)
    os.killpg(process.pid, number)


def finish(sear, process, status=STATUS):
    output, errors = process.communicate(timeout=PATIENCE)
    assert (output, process.returncode) == ("", status), errors
    assert not sear.report("out.sear")["damage"]


@ALL_COLLECTORS
def test_each_signal_arrives_once(sear, build, program, collector):
    # Valgrind takes these for faults of its own.
    faults = [signal.SIGSEGV, signal.SIGBUS] * (collector != "callgrind")
    with job(sear, [*command_of(sear, build, collector), "-o", "out.sear", program]) as process:
        wait_for_program(process)
        for number in ORDINARY + faults:
            for send in (os.kill, os.killpg):
                send(process.pid, number)
                assert arrivals(process, 1) == [number], send.__name__
        finish(sear, process)


@ALL_COLLECTORS
def test_timeout_ends_a_program_with_one_signal(sear, build, program, collector):
    with job(sear, ["timeout", "1000", *command_of(sear, build, collector), "-o", "out.sear", program]) as process:
        wait_for_program(process)
        # This is how timeout hears that the time is over.
        process.send_signal(signal.SIGALRM)
        assert next_line(process)[0] == str(int(SIGTERM))
        time.sleep(0.3)
        finish(sear, process, 124)


def test_real_time_signals_keep_their_number_order_and_values(sear, program):
    with job(sear, [sear.program, "stat", "-o", "out.sear", program]) as process:
        wait_for_program(process)
        for _ in range(50):
            signal_as_timeout_does(process, SIGRTMIN + 1)
        assert arrivals(process, 100) == [SIGRTMIN + 1] * 100
        for letter in b"in_order":
            assert ctypes.CDLL(None).sigqueue(process.pid, SIGRTMIN + 1, ctypes.c_void_p(letter)) == 0
        assert "".join(next_line(process)[1] for _ in "in_order") == "in_order"
        finish(sear, process)


def test_a_program_with_a_group_of_its_own_gets_what_the_job_is_sent(sear, program):
    with job(sear, [sear.program, "stat", "-o", "out.sear", program, "leaves"]) as process:
        wait_for_program(process)
        for send in (os.kill, os.killpg):
            send(process.pid, SIGTERM)
            assert arrivals(process, 1) == [SIGTERM]
        finish(sear, process)


def test_a_stopped_job_is_continued_through_sear(sear, program):
    with job(sear, [sear.program, "stat", "-o", "out.sear", program]) as process:
        pid = wait_for_program(process)
        os.killpg(process.pid, signal.SIGSTOP)
        wait_until(lambda: process_state(pid) == process_state(process.pid) == "T")
        os.killpg(process.pid, SIGUSR1)
        process.send_signal(signal.SIGCONT)
        assert arrivals(process, 1) == [SIGUSR1]
        finish(sear, process)


def witness_of(process):
    wait_until(lambda: "signal-witness" in members_of(process.pid).values())
    return next(pid for pid, name in members_of(process.pid).items() if name == "signal-witness")


def test_the_witness_is_not_taken_for_sear_and_ends_with_it(sear, program):
    with job(sear, [sear.program, "record", "-o", "out.sear", program]) as process:
        pid, witness = wait_for_program(process), witness_of(process)
        assert Path(f"/proc/{witness}/cmdline").read_text().rstrip("\0") == f"signal-witness {program}"
        assert Path(f"/proc/{witness}/stat").read_text().split()[3] == str(process.pid)
        process.kill()
        wait_until(lambda: list(members_of(process.pid)) == [pid])
        assert process.communicate(timeout=PATIENCE)[0] == ""


def test_signals_to_sear_arrive_without_the_witness(sear, program):
    with job(sear, [sear.program, "record", "-o", "out.sear", program]) as process:
        wait_for_program(process)
        os.kill(witness_of(process), signal.SIGKILL)
        process.send_signal(SIGUSR2)
        assert arrivals(process, 1) == [SIGUSR2]
        finish(sear, process)


@ALL_COLLECTORS
@pytest.mark.parametrize("number, status", [(SIGINT, -SIGINT), (signal.SIGALRM, 128 + signal.SIGALRM)])
def test_sear_dies_only_of_sigint_and_after_its_result(sear, build, program, collector, number, status):
    with job(sear, [*command_of(sear, build, collector), "-o", "out.sear", program, "dies"]) as process:
        wait_for_program(process)
        os.killpg(process.pid, number)
        finish(sear, process, status)
    assert sear.report("out.sear")["run"]["exit_status"] == 128 + number


def test_ctrl_c_stops_a_loop_of_the_shell(sear, program):
    with job(sear, ["bash", "-c", f"for i in 1 2; do {sear.program} stat -o out.sear {program} dies; done"]) as process:
        wait_for_program(process)
        os.killpg(process.pid, SIGINT)
        finish(sear, process, -SIGINT)


@pytest.mark.once
@pytest.mark.parametrize("flags", [[], ["--count"]])
def test_cargo_passes_each_signal_on_once(sear, program, flags):
    need("cargo")
    (sear.folder / "src").mkdir()
    (sear.folder / "Cargo.toml").write_text('[package]\nname = "start"\nversion = "0.1.0"\nedition = "2021"\n')
    (sear.folder / "src" / "main.rs").write_text(
        f'use std::os::unix::process::CommandExt; fn main() {{ let _ = std::process::Command::new("{program}").exec(); }}')
    # The toolchain may lie in the user's own home.
    with job(sear, [sear.program, "cargo", "--no-serve", *flags, "-o", "out.sear"], as_root=True,
             env={"PATH": os.environ["PATH"]}) as process:
        wait_for_program(process)
        for send in (os.kill, os.killpg):
            send(process.pid, SIGTERM)
            assert arrivals(process, 1) == [SIGTERM]
        finish(sear, process)


@pytest.mark.parametrize("waits_in", ["build", "program"])
def test_as_the_first_process_of_a_container(sear, program, waits_in):
    need_root("make a namespace")
    words = ["--build", "touch building; exec sleep 1000", "true"] if waits_in == "build" else [program, "dies"]
    namespace = ["unshare", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*namespace, "true"]).returncode:
        pytest.skip("there are no namespaces of processes here")
    with job(sear, [*namespace, sear.program, "count", "-o", "out.sear", *words], as_root=True) as process:
        if waits_in == "build":
            wait_until((sear.folder / "building").exists)
        else:
            wait_for_program(process)
        os.kill(next(pid for pid, name in members_of(process.pid).items() if name == "sear"), SIGTERM)
        assert process.wait(PATIENCE) == 128 + SIGTERM


def test_a_hang_up_under_nohup_ends_no_repeats(sear):
    sear.run("stat", "--repeat", "3", "sh", "-c", "echo >> runs; kill -HUP 0", wrapper=["nohup"], start_new_session=True,
             stdin=subprocess.DEVNULL)
    assert (sear.folder / "runs").read_text() == "\n" * 3


def test_the_container_tool_gets_each_signal_once_and_ctrl_c_ends_sear(sear, program):
    def start(body):
        tool = sear.folder / "podman"
        tool.write_text(f'#!/bin/sh\n[ "$1" = run ] || exit 0\n{body}\n')
        tool.chmod(0o755)
        return job(sear, [sear.program, "count", "--container", "mine", "true"], env={"SEAR_CONTAINER_TOOL": str(tool)})

    with start(f"exec {program}") as process:
        wait_for_program(process)
        for send in (os.kill, os.killpg):
            send(process.pid, SIGTERM)
            assert arrivals(process, 1) == [SIGTERM]
        process.communicate(timeout=PATIENCE)
        assert process.returncode == STATUS
    with start(f"trap 'exit 130' INT; {program} dies") as process:
        wait_for_program(process)
        os.killpg(process.pid, SIGINT)
        assert process.wait(PATIENCE) == -SIGINT


@pytest.mark.parametrize("program", ["sh -c 'kill -TSTP $$; echo went on'", "bash --norc -ic 'suspend; read word; echo $word on'"])
def test_a_program_that_suspends_itself_gives_the_terminal_back(sear, program):
    controller, terminal = pty.openpty()
    script = f"set -m; {sear.program} record {program}; echo stopped $?; fg >/dev/null; echo ended $?"
    with subprocess.Popen(["setsid", "--ctty", "bash", "-c", script], stdin=terminal, stderr=terminal, stdout=subprocess.PIPE,
                          **sear.options()) as shell:
        try:
            assert next_line(shell) == ["stopped", str(128 + signal.SIGTSTP)]
            os.write(controller, b"went\n")
            assert [next_line(shell), next_line(shell)] == [["went", "on"], ["ended", "0"]]
        finally:
            os.close(controller)


def test_sear_goes_on_with_a_program_that_is_continued_alone(sear):
    controller, terminal = pty.openpty()
    script = f"set -m; {sear.program} record sh -c 'echo $$ $PPID; kill -STOP $$; exec sleep 1000'; echo stopped $?; read word"
    with subprocess.Popen(["setsid", "--ctty", "bash", "-c", script], stdin=terminal, stderr=terminal, stdout=subprocess.PIPE,
                          **sear.options()) as shell:
        program, recorder = map(int, next_line(shell))
        try:
            assert next_line(shell)[0] == "stopped"
            os.kill(program, signal.SIGCONT)
            wait_until(lambda: process_state(recorder) != "T")
        finally:
            os.kill(program, signal.SIGKILL)
            os.close(controller)
