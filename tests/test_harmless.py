"""The program behaves as it does without sear, and in the common cases also when --stacks exact stops it."""

import os
import pty
import random
import shutil
import signal
import subprocess
import time

import pytest
from harness import NOBODY, PATIENCE, STATISTICAL, need_root, process_state, wait_until

pytestmark = pytest.mark.timing
MODES = pytest.mark.parametrize("mode", ["auto", "exact"])


def stopped_output(sear, *words, **options):
    """What the program printed, after a run in which sear really did stop it."""
    output = sear.run("record", "--stacks", "exact", *words, **options).stdout
    assert sear.report()["run"]["stopped_samples"] > 20, STATISTICAL
    return output


def test_waits_are_not_interrupted(sear, harm):
    assert stopped_output(sear, harm, "waits") == "interrupted 0\n"


def test_writes_are_not_shortened(sear, harm):
    assert stopped_output(sear, harm, "pipes") == "short writes 0\n"


def test_signals_all_arrive_and_none_is_added(sear, harm):
    assert stopped_output(sear, harm, "signals") == "handled 601, wait gave -1\n"


def test_a_sleeping_thread_is_let_go(sear, harm):
    assert stopped_output(sear, harm, "sleeps").split() == ["TracerPid:", "0"]


def set_uid_command(sear, harm, case, permissions):
    """A command that ends in a set-uid program, and what it prints without sear."""
    need_root("make a set-uid program")
    owner = NOBODY.pw_uid - 1
    program = shutil.copy(harm, sear.folder / "set-uid")
    os.chown(program, owner, -1)
    os.chmod(program, permissions)
    words = [harm, case, "./set-uid", "identity", "a b"]
    expected = f"euid {owner}, argument 'a b', variable 'kept'\n"
    if subprocess.check_output(words, **sear.options(env={"PROBE": "kept"})) != expected:
        pytest.skip("the temporary folder does not honour set-uid")
    return words, expected


@MODES
@pytest.mark.parametrize("case", ["execs", "thread_execs"])
def test_set_uid_exec_keeps_its_rights(sear, harm, mode, case):
    words, expected = set_uid_command(sear, harm, case, 0o4755)
    assert sear.run("record", "--stacks", mode, *words, env={"PROBE": "kept"}).stdout == expected
    assert mode == "auto" or sear.report()["run"]["stopped_samples"] > 20, STATISTICAL


def test_an_unreadable_set_uid_program_gets_a_warning_whose_advice_works(sear, harm):
    words, expected = set_uid_command(sear, harm, "execs", 0o4711)
    assert "without --stacks exact" in sear.run("record", "--stacks", "exact", *words).stderr
    assert sear.run("record", *words, env={"PROBE": "kept"}).stdout == expected


@MODES
@pytest.mark.parametrize("compiler, flags", [("gcc", "-fsanitize=address"), ("clang", "-fsanitize=address"),
                                             ("gcc", "-fsanitize=leak")])
@pytest.mark.once
def test_sanitizer_builds_pass_their_leak_check(sear, build, mode, compiler, flags):
    done = sear.run("record", "--stacks", mode, build("shapes.c", flags, compiler=compiler), "deep", "300")
    assert done.stdout == "finished\n" and "LeakSanitizer" not in done.stderr
    report = sear.report()
    assert report.says("sanitizer") == (mode == "exact")
    assert report["stacks"]["cut" if mode == "exact" else "complete"] > 200, STATISTICAL


def start_deep_program(sear, harm, *flags, **options):
    (sear.folder / "enough").unlink(missing_ok=True)
    recorder = sear.start("record", *flags, harm, "until_told", "enough", **options)
    return recorder, int(recorder.stdout.readline())


def let_finish(sear, recorder):
    (sear.folder / "enough").touch()
    output, errors = recorder.communicate(timeout=PATIENCE)
    assert output == "finished\n"
    return errors


def test_killing_sear_leaves_no_thread_stopped(sear, harm):
    chance = random.Random(1)
    for attempt in range(40):
        recorder, pid = start_deep_program(sear, harm, "--stacks", "exact")
        time.sleep(chance.uniform(0, 0.01))
        if attempt % 2:
            # The worst moment: the program sits in a stop that sear has not yet seen.
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(0.01)
        recorder.kill()
        recorder.wait()
        try:
            wait_until(lambda: process_state(pid) == "R")
            let_finish(sear, recorder)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise


@pytest.mark.once
def test_a_killed_recorder_leaves_a_recording_with_names(sear, harm):
    recorder, _ = start_deep_program(sear, harm)
    wait_until(lambda: (sear.folder / "profile.sear").exists() and sear.report()["total"] > 200)
    recorder.kill()
    let_finish(sear, recorder)
    assert "unfinished" in sear.run("report").stderr
    report = sear.report()
    assert report["damage"]
    assert report["total"] > 200 and report.share("until_told") > 0.95, STATISTICAL


@MODES
@pytest.mark.once
def test_job_control(sear, harm, mode):
    recorder, pid = start_deep_program(sear, harm, "--stacks", mode)
    for _ in range(5):
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: process_state(pid) == "T")
        time.sleep(0.05)
        assert process_state(pid) == "T"
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.2)
    let_finish(sear, recorder)
    assert recorder.returncode == 0
    assert sear.report().whole_share() > 0.9, STATISTICAL


@MODES
@pytest.mark.once
def test_ctrl_z_reaches_a_handler_before_sear_stops(sear, harm, mode):
    recorder = sear.start("record", "--stacks", mode, harm, "suspends", "enough", process_group=0)
    pid = int(recorder.stdout.readline())
    try:
        os.killpg(recorder.pid, signal.SIGTSTP)
        wait_until(lambda: process_state(pid) == process_state(recorder.pid) == "T")
        assert recorder.stdout.readline() == "tidied\n"
    finally:
        os.killpg(recorder.pid, signal.SIGCONT)
    time.sleep(0.3)
    let_finish(sear, recorder)
    assert sear.report().whole_share() > 0.9, STATISTICAL


def test_duration_ends_the_recording_but_not_the_program(sear, harm):
    recorder, pid = start_deep_program(sear, harm, "-d", "300ms")
    assert any("runs on" in line for line in iter(recorder.stderr.readline, ""))
    report = sear.report()
    assert not report["damage"]
    assert 50 < report["total"] <= 330, STATISTICAL
    wait_until(lambda: process_state(pid) == "R")
    let_finish(sear, recorder)
    assert recorder.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_sear_ends_the_program_and_keeps_the_profile(sear, harm, number):
    recorder, _ = start_deep_program(sear, harm, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    recorder.send_signal(number)
    recorder.communicate(timeout=PATIENCE)
    assert recorder.returncode == (-number if number == signal.SIGINT else 128 + number)
    assert sear.report().row("until_told")["total"] > 10, STATISTICAL


def test_ctrl_c_arrives_once(sear):
    controller, terminal = pty.openpty()
    script = "trap 'echo caught; got=1' INT; echo ready; until [ $got ]; do sleep 0.05; done; sleep 0.2; exit 3"
    recorder = subprocess.Popen(["setsid", "--ctty", "env", "--default-signal", sear.program, "record", "sh", "-c", script],
                                stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **sear.options())
    assert recorder.stdout.readline() == "ready\n"
    os.write(controller, b"\x03")
    assert recorder.communicate(timeout=PATIENCE)[0] == "caught\n" and recorder.returncode == 3


def test_status_and_profile_survive_failure(sear, shapes):
    assert sear.profile("sh", "-c", f"{shapes} flat 100; exit 7", status=7).row("flat")["total"] > 50, STATISTICAL
    assert sear.profile(shapes, "crash", "100", status=139).row("crash")["total"] > 50, STATISTICAL
    assert "signal 11" in sear.run("report").stdout


def test_arguments_input_and_surroundings_are_untouched(sear):
    script = 'printf "[%s]" "$@"; cat; ls /proc/$$/fd; ulimit -Sn; ulimit -Sl; env | sort; grep "^Sig[BI]" /proc/self/status'
    words = ["sh", "-c", script, "sh", "", "a b", "--rate", "é\udcff"]

    def unusual_signals():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    options = {"input": "typed\n", "preexec_fn": unusual_signals}
    assert sear.run("record", *words, **options).stdout == subprocess.check_output(words, **sear.options(**options))
