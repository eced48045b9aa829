"""`sear trace --engine translator` sees every call of programs that were not built for it."""

import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from collectors import PATIENCE, job
from harness import need
from rooflines import IS_X86
from traced import KNOWN_CALLS, calls_of, paths_of, single_calls, trace

pytestmark = pytest.mark.skipif(not IS_X86, reason="the translator is for x86-64")
ENGINE = ("--engine", "translator")
KNOWN = f"^({'|'.join(KNOWN_CALLS)})$"


@pytest.fixture
def calls(build):
    return build("traced/calls.c", "-g", "-pthread")


def some(report, *names):
    return {name: report.row(name)["calls"] for name in names}


def by_function(report):
    """A count also has the linker's stubs, which a trace looks through."""
    found = Counter()
    for row in report["rows"]:
        found[row["name"], row["module"]] += row["calls"] or 0
    return {key: count for key, count in found.items() if count and "@plt" not in key[0]}


def test_known_calls_in_all_threads_and_libraries(sear, calls):
    report = trace(sear, *ENGINE, calls)
    assert some(report, *KNOWN_CALLS, "pthread_create") == {**KNOWN_CALLS, "pthread_create": 3}
    assert report["lost"] == 0 and report["run"]["engine"] == "translator"


def count_and_trace(sear, *command):
    # Python's cache of methods goes by the addresses of names. The vdso, which only a trace has, moves the mappings of
    # Python's own allocator, but not the heap of malloc().
    env = {"PYTHONHASHSEED": "0", "PYTHONMALLOC": "malloc"}
    sear.run("count", "-o", "count.sear", "--", *command, env=env)
    sear.run("trace", *ENGINE, "--", *command, env=env)
    return [by_function(sear.report(file)) for file in ("count.sear", "profile.sear")]


def compare_with_count(sear, module, *command):
    """The loader and the C library are left out, since they have more to do with a vdso."""
    counted, traced = ({key: count for key, count in calls.items() if module in key[1]}
                       for calls in count_and_trace(sear, *command))
    assert len(traced) > 20 and traced == counted


def test_a_stripped_static_program_has_the_calls_of_its_count(sear, build):
    program = build("traced/calls.c", "-static", "-s", "-pthread")
    # Only the trace has a vdso to look through, which takes the same calls in a short run as in a long one.
    short, long = ([Counter(calls) for calls in count_and_trace(sear, program, "left", depth)] for depth in ("1", "9"))
    assert long[1] - short[1] == long[0] - short[0] and sum((long[1] - short[1]).values()) == 2 ** 10 - 4
    assert sum(long[1][key] == count for key, count in long[0].items()) > 80


def test_tcc_has_the_calls_of_its_count(sear):
    need("tcc")
    (sear.folder / "a.c").write_text("#include <stdio.h>\nint main(void) { return puts(\"a\"); }\n")
    compare_with_count(sear, "tcc", "tcc", "-c", "a.c")


def test_python_has_the_calls_of_its_count(sear):
    """Without -P an import lists the current folder, which has one more recording in the second run."""
    compare_with_count(sear, "python", "/usr/bin/python3", "-S", "-P", "-c", "print(sum(len(str(i)) for i in range(20000)))")


def test_filters(sear, calls):
    assert calls_of(trace(sear, *ENGINE, "--only", KNOWN, calls)) == KNOWN_CALLS
    sear.run("trace", *ENGINE, "--only", KNOWN, "--skip", "^(leaves|fib|known)$", calls)
    assert paths_of(sear) == {"main": 1, "main leaf": 10, "worker": 3, "worker leaf": 3000}
    sear.run("filter", "-p", calls, "-r", "^leaves$", "-o", "made")
    (sear.folder / "list").write_text((sear.folder / "made").read_text() + "pthread_create\n")
    assert calls_of(trace(sear, *ENGINE, "-f", "list", calls)) == {"leaves": 4, "pthread_create": 3}
    assert calls_of(trace(sear, *ENGINE, "--only", "^leaf$", "--main-thread-only", calls)) == {"leaf": 10}


def test_a_filter_follows_an_indirect_function_to_its_variant(sear, build):
    program = build("indirect_function.c", "-O1")
    chosen = trace(sear, *ENGINE, "--only", "^twice$", program)
    assert calls_of(chosen) == {"twice_by_shift": 7}
    skipped = calls_of(trace(sear, *ENGINE, "--skip", "^twice$", program))
    assert "twice_by_shift" not in skipped and skipped["twice_by_sum"] == 1
    triggered = trace(sear, *ENGINE, "--last", "1000", "--trigger", "twice", program)
    assert calls_of(triggered)["twice_by_shift"] >= 1 and not triggered.says("never fired")
    of_library = calls_of(trace(sear, *ENGINE, "--only", "^wcslen$", program))
    assert list(of_library.values()) == [5]


def test_functions_without_names_are_chosen_by_their_address(sear, build):
    program = build("traced/calls.c", "-s", "-pthread")
    name = next(name for name, count in calls_of(trace(sear, *ENGINE, program)).items() if count == 177)
    (sear.folder / "list").write_text(name)
    assert calls_of(trace(sear, *ENGINE, "-f", "list", program)) == {name: 177}


def test_generated_code_is_traced_and_can_be_chosen(sear, build):
    program = build("traced/generates.c")
    name = next(name for name, count in calls_of(trace(sear, *ENGINE, program)).items() if count == 12345)
    (sear.folder / "list").write_text(name)
    assert calls_of(trace(sear, *ENGINE, "-f", "list", program)) == {name: 12345}


def test_a_stripped_go_program_has_names_for_filters_and_triggers(sear):
    need("go")
    (sear.folder / "g.go").write_text("package main\n//go:noinline\nfunc work(n int) int { return n * 3 }\n"
                                      "func main() { for i := 0; i < 500; i++ { work(i) } }\n")
    subprocess.run(["go", "build", "-ldflags=-s", "g.go"], cwd=sear.folder, check=True)
    assert calls_of(trace(sear, *ENGINE, "--only", r"^main\.work$", "./g")) == {"main.work": 500}
    assert trace(sear, *ENGINE, "--last", "10", "--trigger", "main.work", "./g").row("main.work")["calls"] == 1


def test_a_stripped_go_program_with_c_in_it_has_names_too(sear):
    need("go")
    (sear.folder / "g.go").write_text('package main\nimport _ "runtime/cgo"\n//go:noinline\nfunc work(n int) int { return n * 3 }\n'
                                      "func main() { for i := 0; i < 500; i++ { work(i) } }\n")
    subprocess.run(["go", "build", "-ldflags=-s", "g.go"], cwd=sear.folder, check=True)
    assert calls_of(trace(sear, *ENGINE, "--only", r"^main\.work$", "./g")) == {"main.work": 500}
    sear.run("count", "-o", "count.sear", "--region", "main.work", "./g")
    assert sear.report("count.sear").row("main.work")["calls"] == 500
    # It may start other programs, though it takes no such function from the C library.
    assert "of a library or a child may be" in sear.run("trace", *ENGINE, "--last", "9", "--trigger", "elsewhere", "./g").stderr


def test_an_unknown_trigger_of_a_static_program_is_refused(sear, build):
    done = sear.run("trace", *ENGINE, "--last", "9", "--trigger", "maim", build("traced/generates.c", "-static"), status=125)
    assert "the nearest names are main" in done.stderr


def test_times_agree_with_the_clock_of_the_program_which_has_its_vdso(sear, calls):
    done = sear.run("trace", *ENGINE, calls, "naps")
    report = sear.report()
    own_ns = int(done.stdout) - report["run"]["translator_ns"]
    assert max(own_ns, 1e8) * 0.999 <= report.row("nap")["total"] <= int(done.stdout) * 1.001
    assert sum(row["calls"] for row in report["rows"] if row["module"] == "[vdso]") >= 10
    assert some(trace(sear, *ENGINE, "--min-duration", "19ms", calls, "naps"), "nap") == {"nap": 5}


def test_translating_belongs_to_no_function(sear, calls):
    report = trace(sear, *ENGINE, calls, "leaves", "1")
    assert report["total"] + report["run"]["translator_ns"] <= report["run"]["wall_ns"]
    assert report["run"]["translator_ns"] > 1e5 and report["run"]["call_cost_ns"] > 0
    assert report["run"]["slowdown_percent"] > 100 and "it slows this run" in sear.run("report").stdout


def test_the_first_calls_of_a_thread_take_time(sear, calls):
    sear.run("trace", *ENGINE, "--only", "^(worker|leaf)$", calls)
    starts = {}
    for call in single_calls(sear, "-n", "0"):
        starts.setdefault(call["tid"], []).append(call["start_ns"])
    assert [times[20] > times[1] for times in starts.values() if len(times) > 1000] == [True] * 3


def test_many_laps_and_threads_lose_nothing(sear, calls):
    assert some(trace(sear, *ENGINE, calls, "leaves", "1000000"), "leaf") == {"leaf": 1000000}
    assert some(trace(sear, *ENGINE, calls, "crowd", "80"), "leaf", "worker") == {"leaf": 400000, "worker": 80}


@pytest.mark.parametrize("mode, expected", [
    (["forks"], {"forks": 1, "leaves": 3, "leaf": 1110}), (["execs"], {"execs": 1, "main": 2, "leaf": 3017}),
    (["lingers"], {"lingerer": 1, "leaf": 500})])
def test_processes_and_threads(sear, calls, mode, expected):
    assert some(trace(sear, *ENGINE, calls, *mode), *expected) == expected


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_death_loses_nothing(sear, calls, number):
    assert some(trace(sear, *ENGINE, calls, "dies", str(int(number)), status=128 + number), "leaf") == {"leaf": 1000}


def test_a_crash_ends_the_calls_however_late_sear_hears_of_it(sear):
    need("perl")
    script = '$| = 1; print "ready\\n"; <STDIN>; unpack "p", pack "Q", 8'
    with job(sear, [sear.program, "trace", *ENGINE, "--last", "50", "perl", "-e", script], stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        process.stdin.close()
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        assert process.wait(PATIENCE) == 128 + signal.SIGSEGV
    assert single_calls(sear, "-n", "0")[-1]["duration_ns"] < 5e8


def test_a_child_that_is_in_its_exec_when_the_command_ends_runs_on(sear):
    # The moment is too short to hit, so this is the exec that such a child makes. Its shared memory is gone.
    variables = {"SEAR_TRANSLATOR": f"{2**31 - 1},1,0", "SEAR_PROGRAM": "/bin/sh", "OWN": "kept"}
    done = subprocess.run(["sh", "-c", 'echo "$OWN$SEAR_PROGRAM"'], executable=Path(sear.program).with_name("sear-translator"),
                          env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "kept\n", "")


def test_a_longjmp_ends_the_calls_that_it_skips(sear, calls):
    sear.run("trace", *ENGINE, "--only", "^(jumps|attempt|dive|leaf)$", calls, "jumps")
    assert paths_of(sear) == {"jumps": 1, "jumps attempt": 10, "jumps leaf": 10,
                              **{"jumps attempt" + " dive" * depth: 10 for depth in range(1, 5)}}
    assert {call["end"] for call in single_calls(sear) if call["name"] == "dive"} == {"inferred"}


def test_exceptions(sear, build):
    sear.run("trace", *ENGINE, "--only", "^(main$|deep::dive.int.$|after)", build("traced/throws.cpp", compiler="g++"))
    assert paths_of(sear)["main after()"] == 10 and paths_of(sear)["main" + " deep::dive(int)" * 4] == 10


def test_a_coroutine_is_suspended_and_counts_once(sear, calls):
    report = trace(sear, *ENGINE, "--only", "^(switches|coroutine|yield|leaves|leaf)$", calls, "switches")
    assert calls_of(report) == {"switches": 1, "coroutine": 2, "yield": 100, "leaves": 100, "leaf": 302}
    assert paths_of(sear)["switches leaf"] == 102 and report.row("yield")["max"] is None


def test_signal_handlers_are_exact(sear, calls):
    handled = int(sear.run("trace", *ENGINE, calls, "signals", "1").stdout)
    report = sear.report()
    assert some(report, "leaf", "handler", "in_handler") == {"leaf": 1000000, "handler": handled, "in_handler": handled}
    assert not report.says("matched no open call")


def test_a_plain_trace_names_this_engine_first(sear, calls):
    assert trace(sear, calls).says("no instrumented code. Trace it as it is with --engine translator")


def test_a_program_that_cannot_run_leaves_the_last_recording(sear, calls):
    trace(sear, *ENGINE, calls)
    (sear.folder / "text").write_bytes(b"\x7fELF nothing")
    (sear.folder / "text").chmod(0o755)
    sear.run("trace", *ENGINE, "./text", status=126)
    sear.run("trace", *ENGINE, "./missing", status=127)
    assert sear.report().row("fib")["calls"] == 177
