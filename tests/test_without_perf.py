"""Where perf events are forbidden, sear samples by timers inside the program, which the program cannot notice."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import PATIENCE, STATISTICAL, assert_share, need
from test_stacks import WHOLE_STACKS, holds_in_order

timing = pytest.mark.timing
# A sample stands for a tick of the kernel, which is 10 ms at most.
TICK = 10


@pytest.fixture
def unnoticed(build):
    return build("unnoticed.c", "-g")


def as_natively(sear, no_perf, *words, **options):
    """The report of a run that printed and ended as it does without sear."""
    native = subprocess.run([*no_perf, *words], capture_output=True, **sear.options(**options))
    done = sear.run("record", *words, wrapper=no_perf, status=native.returncode, **options)
    assert done.stdout == native.stdout and done.stdout.endswith(("finished\n", "status 768\n"))
    assert done.stderr.lstrip().startswith(native.stderr + "Command")
    return sear.report()


@pytest.mark.parametrize("case", ["tight_stack", "handlers", "settings", "library_signals", "sandboxed", "resets_signals",
                                  "signal_stacks", "queued_signals", "library_thread", "limited", "cancelled_waits"])
def test_the_program_cannot_tell(sear, no_perf, unnoticed, case):
    assert as_natively(sear, no_perf, unnoticed, case, input="").row("work")["total"] > 0


@timing
def test_a_signal_that_comes_with_the_tick_takes_no_sample(sear, no_perf, unnoticed):
    assert as_natively(sear, no_perf, unnoticed, "own_timer").row("burn")["self"] > 100, STATISTICAL


def test_a_sandbox_that_begins_after_the_recording(sear, no_perf, unnoticed):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*no_perf, sear.program, "record", "-d", "2s", unnoticed, "sandboxed"], **sear.options(**pipes)) as recorder:
        assert any("runs on" in line for line in iter(recorder.stderr.readline, ""))
        assert recorder.communicate(timeout=PATIENCE)[0] == "child 0\nstatus 0, parent 0\nfinished\n"


def test_lists_of_libraries_are_unchanged(sear, no_perf):
    done = sear.run("record", "sh", "-c", "ldd /bin/true; LD_TRACE_LOADED_OBJECTS=1 /bin/true", wrapper=no_perf)
    assert done.stdout.count("libc.so.6 =>") == 2 and "sear" not in done.stdout and "statically" not in done.stderr


@pytest.mark.parametrize("preload", [{}, {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"}])
def test_the_environment_is_unchanged(sear, no_perf, unnoticed, preload):
    assert as_natively(sear, no_perf, unnoticed, "surroundings", env=preload).row("work")["total"] > 0


@pytest.mark.parametrize("way", ["system", "popen", "posix_spawn", "posix_spawnp", "execle", "fexecve", "vfork"])
def test_children_are_sampled_and_see_nothing(sear, no_perf, unnoticed, way):
    assert as_natively(sear, no_perf, unnoticed, "launches", way).row("surroundings")["total"] > 0


@pytest.mark.once
@pytest.mark.parametrize("compiler, flag", [("gcc", "-fsanitize=address"), ("clang", "-fsanitize=address"),
                                            ("gcc", "-fsanitize=leak"), ("gcc", "-fsanitize=thread")])
def test_sanitizer_builds(sear, no_perf, build, compiler, flag):
    program = build("shapes.c", flag, compiler=compiler)
    if subprocess.run([program, "flat", "1"], capture_output=True).returncode:
        pytest.skip(f"{flag} does not work on this kernel")
    assert as_natively(sear, no_perf, "env", program, "untouched", "200").row("untouched_array")["total"] > 0


@pytest.mark.parametrize("compiler, flags, reason", [("gcc", ["-static"], "is linked statically"),
                                                     ("musl-gcc", [], "uses another C library")])
@pytest.mark.parametrize("parent", [[], ["env"]])
def test_what_the_runtime_cannot_enter_is_left_alone_and_counted(sear, no_perf, build, compiler, flags, reason, parent):
    need(compiler)
    report = as_natively(sear, no_perf, *parent, build("harm.c", *flags, compiler=compiler), "environment")
    assert report.says(f"harm {reason}") and report.says("--stacks exact")
    assert report["stacks"]["cut"] == report.row("[not sampled]")["total"] > 0


def test_a_folder_whose_name_the_loader_cannot_take(sear, no_perf, unnoticed):
    folder = sear.folder / "a b:c"
    folder.mkdir()
    for name in ["sear", "libsear-sampler.so"]:
        shutil.copy(sear.program.parent / name, folder)
    sear.program = folder / "sear"
    assert as_natively(sear, no_perf, unnoticed, "launches", "vfork").row("surroundings")["total"] > 0


def test_the_program_runs_on_while_sear_is_stopped(sear, no_perf, harm):
    recorder = subprocess.Popen([*no_perf, sear.program, "record", "sh", "-c", f"{harm} until_told enough; /bin/echo more"],
                                stdout=subprocess.PIPE, **sear.options())
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    try:
        (sear.folder / "enough").touch()
        assert [recorder.stdout.readline() for _ in range(2)] == ["finished\n", "more\n"]
    finally:
        recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(PATIENCE) == 0


@timing
@pytest.mark.parametrize("shape, chain", WHOLE_STACKS)
def test_whole_stacks(sear, shapes, no_perf, shape, chain):
    sear.run("record", shapes, shape, "1000" if shape == "threads" else "300", wrapper=no_perf)
    stacks = {stack: cost for stack, cost in sear.stacks().items() if chain[-1] in stack}
    assert all(holds_in_order(stack, chain) and not stack[0].startswith("[") for stack in stacks)
    assert sum(stacks.values()) > 0.8 * sear.report().sampled(), STATISTICAL


@timing
def test_deep_stacks_still_split_three_to_one(sear, shapes, no_perf):
    assert sear.run("record", shapes, "split", "1500", wrapper=no_perf).stdout == "finished\n"
    report = sear.report()
    assert report.says("timers inside the program")
    assert report.whole_share() == 1 and report["total"] == pytest.approx(1500, rel=0.05), STATISTICAL
    assert_share(report.row("caller_three")["total"], report.sampled(), 0.75, weight=TICK)


@timing
@pytest.mark.parametrize("flags", [(), ("--stacks", "exact")])
def test_children_and_execs_are_followed(sear, shapes, no_perf, flags):
    sear.run("record", *flags, "sh", "-c", f"{shapes} spawned; exit 3", wrapper=no_perf, status=3)
    report = sear.report()
    for name in ["deep", "spawned", "big_frame"]:
        assert report.row(name)["total"] == pytest.approx(300, rel=0.15), STATISTICAL
    assert report.whole_share() > 0.99, STATISTICAL


@timing
def test_short_threads_have_their_share(sear, shapes, no_perf):
    sear.run("record", shapes, "short_threads", "1500", wrapper=no_perf)
    report = sear.report()
    assert_share(report.row("short_task")["total"], report.sampled(), 0.25, slack=0.03, weight=TICK)


@timing
def test_exact_mode_samples_a_static_program(sear, build, no_perf):
    sear.run("record", "--stacks", "exact", build("shapes.c", "-static"), "deep", "300", wrapper=no_perf)
    report = sear.report()
    assert report.says("ptrace")
    assert report.share("main") > 0.95, STATISTICAL


@pytest.mark.parametrize("case, output", [("waits", "interrupted 0\n"), ("pipes", "short writes 0\n"),
                                          ("signals", "handled 601, wait gave -1\n")])
def test_exact_mode_mends_the_most_common_calls(sear, harm, no_perf, case, output):
    assert sear.run("record", "--stacks", "exact", "-r", "4k", harm, case, wrapper=no_perf).stdout == output
    assert sear.report()["total"] > 0


def test_neither_perf_events_nor_ptrace(sear, no_perf):
    options = {"wrapper": [*no_perf, no_perf[0], "ptrace"], "env": {"ASAN_OPTIONS": "detect_leaks=0"}}
    text = sear.error("record", "--stacks", "exact", "touch", "ran", status=125, **options)
    assert "perf_event_open" in text and "SYS_PTRACE" in text and os.listdir(sear.folder) == []
    assert "seccomp" in sear.error("record", "--stacks", "window", "true", status=125, wrapper=no_perf)
    sear.run("record", "touch", "ran", **options)
    assert (sear.folder / "ran").exists()
