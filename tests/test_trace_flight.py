"""The flight recorder keeps the last calls under their true callers, with sleds, hooks and the translator."""

import os
import signal
import subprocess
from collections import Counter

import pytest
from collectors import PATIENCE, job
from harness import STATISTICAL, wait_until
from rooflines import IS_X86
from traced import calls_of, instrumented, paths_of, single_calls

OWN = "^(main|listen_at|in_coroutine|serve|handle|parse|reply|stall|give_up|chatter)$"
CALLERS = "main listen_at listen_at listen_at serve"
# Many times what the smallest ring holds.
REQUESTS = "100000"
# Half a second, less what the measured rate of the clock may be off.
STALL_NS = 4.95e8
SLOW = ("--trigger", "handle", "--slower-than", "400ms")


@pytest.fixture(params=["clang", "gcc", "translator"])
def server(request, build):
    """Gives the words of `sear trace` for these flags and the server's own arguments."""
    if request.param != "translator":
        program, engine = instrumented(build, "server.c", request.param, "-pthread"), ()
    elif IS_X86:
        program, engine = build("traced/server.c", "-g", "-pthread"), ("--engine", "translator", "--only", OWN)
    else:
        pytest.skip("the translator is for x86-64")
    return lambda flags, *arguments: ("trace", *engine, *flags, "--", program, *arguments)


def made(sear):
    return {path: count for path, count in paths_of(sear).items() if count}


def requests_under(callers, count):
    return {f"{callers} handle{callee}": count for callee in ("", " parse", " reply")}


@pytest.mark.parametrize("calls", [3, 300, 60000])
def test_exactly_the_last_calls_are_kept(sear, server, calls):
    sear.run(*server(["--last", str(calls)], "plain", REQUESTS))
    assert made(sear) == requests_under(CALLERS, calls // 3)
    assert sear.report()["run"]["last_calls"] == calls


def test_a_short_run_is_kept_whole(sear, server):
    sear.run(*server(["--last", "1000000"], "plain", "10"))
    assert calls_of(sear.report()) == {"main": 1, "listen_at": 3, "serve": 1, "handle": 10, "parse": 10, "reply": 10}


def test_a_ring_full_of_returns_still_gives_their_callers(sear, server):
    sear.run(*server(["--last", "10"], "deep", "1"))
    report = sear.report()
    assert report.row("listen_at")["total"] > 0 and not report.says("No traced function was called")


def test_calls_that_a_longjmp_skipped_are_no_callers(sear, server):
    # The last four requests make no jump.
    sear.run(*server(["--last", "12"], "jumps", REQUESTS))
    assert made(sear) == requests_under(CALLERS, 4)


def test_handlers_on_another_stack_leave_the_callers_whole(sear, server):
    sear.run(*server(["--last", "3000"], "ticks", "300000"))
    handled = [path for path in made(sear) if path.endswith("handle")]
    assert handled == [f"{CALLERS} handle"]


def test_handlers_that_make_many_calls_leave_the_callers_whole(sear, build):
    sear.run("trace", "--last", "300000", instrumented(build, "calls.c"), "long_signals")
    assert {stack[:2] for stack in sear.stacks()} <= {("main",), ("main", "long_signals")}


def test_the_last_calls_are_the_end_of_the_whole_trace(sear, server):
    def paths():
        path, found = [], []
        for call in single_calls(sear, "-n", "0"):
            path[call["depth"]:] = [call["name"]]
            found += [] if call["resumed"] else [tuple(path)]
        return found

    sear.run(*server([], "jumps", "10000"))
    whole = paths()
    sear.run(*server(["--last", "1001"], "jumps", "10000"))
    assert paths() == whole[-1001:]


def test_a_forked_child_has_the_callers_of_its_parent(sear, server):
    sear.run(*server(["--last", "30"], "forks", REQUESTS))
    assert {path: count for path, count in made(sear).items() if "handle" in path} == requests_under(CALLERS, 10)


@pytest.mark.parametrize("flags", [[], ["--last", "1000"]])
def test_a_child_that_forks_at_once_keeps_its_callers(sear, server, flags):
    sear.run(*server(flags, "forks_twice", "10"))
    assert {path: count for path, count in made(sear).items() if "handle" in path} == requests_under(CALLERS, 40)


def test_a_trigger_that_forks_is_timed_from_its_start(sear, server):
    sear.run(*server(["--last", "100", "--trigger", "spawn"], "spawns", "1"))
    assert sear.report()["run"]["trigger_call_ns"] >= STALL_NS


def test_a_coroutine_has_its_callers(sear, server):
    sear.run(*server(["--last", "30"], "switches", REQUESTS))
    paths = {path[path.index("in_coroutine"):]: count for path, count in made(sear).items()}
    assert paths == requests_under("in_coroutine serve", 10)


def test_a_crash_keeps_the_last_calls(sear, server):
    sear.run(*server(["--last", "30"], "crashes", REQUESTS), status=128 + signal.SIGSEGV)
    assert made(sear) == requests_under(CALLERS, 10)


def test_ctrl_c_keeps_the_last_calls(sear, server):
    with job(sear, [sear.program, *server(["--last", "30"], "waits", REQUESTS)]) as process:
        assert process.stdout.readline().strip() in ("served", b"served")
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=PATIENCE)
    assert made(sear) == requests_under(CALLERS, 10)


def test_one_slow_request_in_a_million(sear, server):
    sear.run(*server(["--last", "10000", *SLOW], "plain", "1000000", "777777"))
    assert (sear.folder / "profile.sear").stat().st_size < 1e6
    calls = single_calls(sear, "-n", "0")
    # A pause of the machine can make an earlier request just as slow.
    assert "stall" in sear.report().names() or sear.report().row("handle")["max"] < 4e8, STATISTICAL
    assert [call["name"] for call in calls[-4:]] == ["handle", "parse", "stall", "reply"]
    assert made(sear)[f"{CALLERS} handle stall"] == 1
    report = sear.report()
    assert sum(made(sear).values()) == 10000
    assert report.row("handle")["max"] >= STALL_NS
    assert report["run"]["trigger_call_ns"] == pytest.approx(report.row("handle")["max"], abs=10)


def test_the_first_trigger_counts(sear, server):
    sear.run(*server(["--last", "100", "--trigger", "parse"], "plain", REQUESTS))
    assert calls_of(sear.report()) == {"main": 1, "listen_at": 3, "serve": 1, "handle": 1, "parse": 1}


def test_other_threads_stop_at_the_trigger(sear, server):
    sear.run(*server(["--last", "3000", "--trigger", "stall"], "threads", REQUESTS, "5"))
    calls = single_calls(sear, "-n", "0")
    assert Counter(call["tid"] for call in calls if not call["resumed"]).most_common(1)[0][1] == 3000
    assert any(path.startswith("chatter handle") for path in made(sear))
    assert made(sear)[f"{CALLERS} handle"] == 6


def test_the_calls_are_saved_while_the_program_runs_on(sear, server):
    words = server(["--last", "4", *SLOW], "waits", REQUESTS, "50000")
    errors = sear.folder / "errors"
    with errors.open("w") as stream, job(sear, [sear.program, *words], stderr=stream) as process:
        wait_until(lambda: "the last calls are saved" in errors.read_text())
        assert made(sear) == {**requests_under(CALLERS, 1), f"{CALLERS} handle stall": 1}
        assert process.poll() is None


def test_a_trigger_that_never_fires_says_so(sear, server):
    done = sear.run(*server(["--last", "30", "--trigger", "handle", "--slower-than", "100s"], "plain", REQUESTS))
    assert "The trigger never fired: the slowest call of handle took" in done.stderr
    assert made(sear) == requests_under(CALLERS, 10)
    assert "no call of stall returned" in sear.run(*server(["--last", "3", "--trigger", "stall"], "plain", "9")).stderr


def test_notes_say_what_the_filters_hid_from_the_recorder(sear, server):
    done = sear.run(*server(["--last", "3", "--min-duration", "100s"], "plain", "9"))
    assert "None of the last calls lasted long enough" in done.stderr
    done = sear.run(*server(["--last", "3", "--main-thread-only", "--trigger", "chatter"], "threads", "9"))
    assert "no call of chatter returned on a main thread" in done.stderr


def test_an_unknown_trigger_is_named_before_the_run_or_after(sear, server):
    *words, program, mode, count = server(["--last", "3", "--trigger", "handel"], "plain", "9")
    done = sear.run(*words, program, mode, count, status=125)
    assert "is named 'handel'" in done.stderr and "the nearest names are handle" in done.stderr
    assert not (sear.folder / "profile.sear").exists()
    sear.run(*words, "env", program, mode, count)
    assert sear.report().says("no traced function is named 'handel'; the nearest names are handle")
    assert made(sear) == requests_under(CALLERS, 1)


def test_a_trigger_may_lie_in_a_preloaded_library(sear, server):
    (sear.folder / "early.c").write_text("__attribute__((constructor)) void early(void) {}\n")
    subprocess.run(["gcc", "-shared", "-fPIC", "-finstrument-functions", "-o", "early.so", "early.c"],
                   cwd=sear.folder, check=True)
    env = {"LD_PRELOAD": str(sear.folder / "early.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    sear.run(*server(["--last", "3", "--trigger", "early"], "plain", "9"), env=env)
    assert sear.report()["run"]["trigger_call_ns"] > 0


@pytest.mark.parametrize("flags, complaint", [
    (["--last", "0"], "--last"), (["--last", "1000001"], "1 to 1000000"), (["--trigger", "f"], "needs --last"),
    (["--last", "5", "--slower-than", "1ms"], "needs --trigger"), (["--last", "5", "--allocs"], "cannot go with --last"),
    (["--last", "5", "--drop"], "never waits")])
def test_flags_that_do_not_fit(sear, flags, complaint):
    assert complaint in sear.error("trace", *flags, "true", status=125)
