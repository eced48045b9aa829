"""Calls are counted exactly, and tracing changes no result."""

import os
import resource
import select
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import NOBODY, PROGRAMS, ROOT, STATISTICAL, need, need_root, process_state, tool, wait_until
from traced import COMPILERS, KNOWN_CALLS, SLED_FLAGS, calls_of, instrumented, memory, paths_of, single_calls, trace


@pytest.fixture(params=COMPILERS)
def calls(build, request):
    return instrumented(build, "calls.c", request.param)


@pytest.fixture
def sleds(build):
    return instrumented(build, "calls.c", "clang")


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_counts_are_exact(sear, build, compiler, level):
    assert sear.run("trace", instrumented(build, "calls.c", compiler, level)).stdout == "55\n"
    report = sear.report()
    assert calls_of(report) == KNOWN_CALLS
    assert (report["kind"], report["metric"], report["lost"], report["run"]["inferred_ends"]) == ("trace", "nanoseconds", 0, 0)
    assert report["total"] == report.row("main")["total"] + report.row("worker")["total"]
    assert report.row("fib")["file"].endswith("calls.c") and not report.says("matched no open call")
    assert paths_of(sear)["worker leaves leaf"] == 3000
    assert sorted(sear.report("--by", "thread").names()) == ["calls", "worker", "worker", "worker"]


@pytest.mark.parametrize("compiler, flags", [("clang", ["-fno-pie", "-no-pie", "-fcf-protection"]),
                                             ("clang", ["-fuse-ld=lld", "-flto", "-Wl,--gc-sections", "-s"]),
                                             ("gcc", ["-s", "-fno-pie", "-no-pie"])])
def test_other_ways_to_link(sear, build, compiler, flags):
    report = trace(sear, instrumented(build, "calls.c", compiler, *flags))
    assert sorted(row["calls"] for row in report["rows"]) == sorted(KNOWN_CALLS.values())
    assert "filter kept" not in sear.run("report").stdout


@pytest.mark.parametrize("clang", ["clang", "clang-19"])
def test_the_manuals_commands_suit_old_and_new_clangs(sear, clang):
    need(clang)
    for name, copy in [("calls.c", "wordcount.c"), ("traced.h", "traced.h")]:
        shutil.copy(PROGRAMS / "traced" / name, sear.folder / copy)
    for line in (ROOT / "docs" / "tracing.md").read_text().splitlines():
        if line.startswith("$ clang "):
            subprocess.run([clang, "-D_GNU_SOURCE", *shlex.split(line, comments=True)[2:]], cwd=sear.folder, check=True)
    assert calls_of(trace(sear, "./wordcount")) == KNOWN_CALLS


def test_beside_the_compilers_own_runtime(sear, build):
    assert calls_of(trace(sear, build("traced/calls.c", *SLED_FLAGS, compiler="clang"))) == KNOWN_CALLS


@pytest.mark.parametrize("compiler, level", [("clang", "-O2"), ("clang", "-Os"), ("gcc", "-O2")])
def test_registers_flags_and_own_backtraces_are_unchanged(sear, build, compiler, level):
    if " avx " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU has no AVX")
    program = instrumented(build, "registers.c", compiler, level, "-mavx")
    assert sear.run("trace", program).stdout == tool(program)
    report = sear.report()
    assert calls_of(report) == {"main": 1, "sum_of": 150000, "tail_through_pointer": 150000, "conditional_tail": 150000,
                                "when_taken": 50000, "add_vectors": 150001, "turn": 150000, "walk_own_stack": 11}
    assert report["run"]["inferred_ends"] == 0 and not report.says("matched no open call")
    if compiler == "clang":
        ends = [call["end"] for call in single_calls(sear, "--focus", "^conditional_tail$", "--top", "6")]
        assert ends == ["tail call", "return", "return"] * 2


@pytest.mark.parametrize("compiler", COMPILERS)
def test_libraries_with_their_constructors_through_runpath(sear, build, compiler):
    for name in ["early", "first", "second"]:
        library = instrumented(build, "plugin.c", compiler, "-shared", "-fPIC", "-Wl,-Bsymbolic", f"-DNAME=in_{name}",
                               f"-Wl,-soname,lib{name}.so")
        (sear.folder / "lib").mkdir(exist_ok=True)
        shutil.copy(library, sear.folder / "lib" / f"lib{name}.so")
    tool("gcc", PROGRAMS / "traced" / "host.c", "-o", sear.folder / "host", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib",
         "-Wl,--no-as-needed", sear.folder / "lib" / "libearly.so")
    report = trace(sear, "./host", "libfirst.so", "libsecond.so", "libfirst.so")
    assert {(row["module"], row["name"]): row["calls"] for row in report["rows"]} == {
        ("libearly.so", "on_load"): 1, ("libearly.so", "in_early"): 1,
        ("libfirst.so", "on_load"): 2, ("libfirst.so", "plugin_run"): 20, ("libfirst.so", "in_first"): 22,
        ("libsecond.so", "on_load"): 1, ("libsecond.so", "plugin_run"): 10, ("libsecond.so", "in_second"): 11}


def test_coroutines_keep_their_own_callers(sear, calls):
    report = trace(sear, calls, "switches")
    assert paths_of(sear) == {"main": 1, "main switches": 1, "main switches leaf": 102, "coroutine": 2, "coroutine leaves": 100,
                              "coroutine leaves leaf": 200, "coroutine yield": 100}
    assert report["run"]["inferred_ends"] == 0 and not report.says("matched no open call")
    assert report.row("yield")["max"] is None and report.row("leaves")["max"] > 0


@pytest.mark.parametrize("on_own_stack", ["0", "1"])
def test_a_traced_signal_handler_every_50_microseconds(sear, calls, on_own_stack):
    handled = int(sear.run("trace", calls, "signals", on_own_stack).stdout)
    report = sear.report()
    assert handled > 10
    assert calls_of(report) == {"main": 1, "signals": 1, "leaves": 1, "leaf": 1000000, "handler": handled, "in_handler": handled}
    assert (report["lost"], report["run"]["inferred_ends"]) == (0, 0)


def test_a_handler_that_fills_the_buffer_loses_at_most_the_event_that_it_interrupted(sear, calls):
    leaves = int(sear.run("trace", calls, "long_signals").stdout)
    report = sear.report()
    missing = leaves + 20 * 200000 - calls_of(report)["leaf"] - calls_of(report)["in_handler"]
    # Written late, that event may take the place of one more.
    assert 0 <= missing <= report["lost"] <= 2 * 20


def test_a_forked_child_goes_on_in_the_open_calls(sear, calls):
    report = trace(sear, calls, "forks")
    assert paths_of(sear) == {"main": 1, "main forks": 1, "main forks leaves": 3, "main forks leaves leaf": 1110}
    assert len(sear.report("--by", "process")["rows"]) == 2 and not report.says("matched no open call")


def test_a_fork_behind_the_c_librarys_back(sear, calls):
    assert calls_of(trace(sear, calls, "forks", "1"))["leaf"] == 1110


def test_exec_and_children_of_a_shell(sear, calls):
    report = trace(sear, "sh", "-c", f"{calls} execs & {calls}; wait")
    assert calls_of(report)["leaf"] == 7 + 2 * 3010 and calls_of(report)["main"] == 3


def test_a_context_that_is_resumed_again(sear, build):
    assert sear.run("trace", instrumented(build, "resumes.c")).stdout == "0\n1\n2\n"
    assert calls_of(sear.report()) == {"main": 1, "go_back": 1} and not sear.report().says("matched no open call")


@pytest.mark.parametrize("way", ["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "posix_spawn", "posix_spawnp"])
def test_a_static_child_is_named(sear, build, way):
    child = Path(build("traced/echoes.c", "-static"))
    word = child.name if way.endswith(("p", "pe")) else child
    done = sear.run("trace", instrumented(build, "launches.c"), way, word, env={"WORD": "c", "PATH": f"/absent:{child.parent}"})
    assert done.stdout == "a b c\n"
    assert sear.report().says(f"{child} is not traced: it is linked statically")


def test_a_child_without_the_variables_is_named(sear, sleds):
    assert not trace(sear, "env", sleds).says("not traced")
    for words in [["-i"], ["-u", "LD_PRELOAD"], ["-u", "SEAR_TRACE_MEMORY"]]:
        assert trace(sear, "env", *words, sleds).says(f"{sleds} is not traced: it was started without")


def test_a_set_uid_child_is_named(sear, sleds):
    need_root("give a file away")
    copy = shutil.copy(sleds, sear.folder / "copy")
    os.chown(copy, NOBODY.pw_uid - 1, -1)
    os.chmod(copy, 0o4755)
    report = trace(sear, "sh", "-c", "./copy; true")
    # Some mounts and containers ignore the bit.
    assert bool(report.says("./copy is not traced: it changes its user or group")) == (calls_of(report) != KNOWN_CALLS)


def test_a_thread_that_is_alive_at_exit(sear, calls):
    assert calls_of(trace(sear, calls, "lingers"))["leaf"] == 500
    assert [call["end"] for call in single_calls(sear) if call["name"] == "lingerer"] == ["inferred"]


def test_many_threads(sear, sleds):
    assert calls_of(trace(sear, sleds, "crowd", "200"))["leaf"] == 200 * 5000
    assert len(sear.report("--by", "thread")["rows"]) == 201


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_crash_loses_nothing(sear, calls, number):
    report = trace(sear, calls, "dies", str(int(number)), status=128 + number)
    assert calls_of(report) == {"main": 1, "dies": 1, "leaves": 1, "leaf": 1000}


def test_without_room_for_a_buffer_the_loss_is_counted(sear, calls):
    report = trace(sear, calls, "starves", str(resource.RLIMIT_AS))
    assert (calls_of(report)["leaf"], report["lost"]) == (10, 2004) and report.says("could get no buffer")


def test_a_new_thread_takes_no_descriptor(sear, calls):
    report = trace(sear, calls, "starves", str(resource.RLIMIT_NOFILE))
    assert (calls_of(report)["leaf"], report["lost"]) == (1010, 0)


def test_longjmp_ends_the_frames_that_it_skips(sear, calls):
    report = trace(sear, calls, "jumps")
    assert paths_of(sear)["main jumps leaf"] == 10 and paths_of(sear)["main jumps attempt dive dive dive dive"] == 10
    assert {(call["name"], call["end"]) for call in single_calls(sear) if call["depth"] > 1} == {
        ("attempt", "return"), ("dive", "inferred"), ("leaf", "return")}
    assert report["run"]["inferred_ends"] == 40 and report.says("40 calls did not return")


@pytest.mark.parametrize("compiler, inferred", [("clang++", 40), ("g++", 0)])
def test_exceptions(sear, build, compiler, inferred):
    report = trace(sear, "--allocs", instrumented(build, "throws.cpp", compiler))
    assert calls_of(report) == {"main": 1, "deep::dive(int)": 40, "after()": 10}
    assert paths_of(sear)["main after()"] == 10 and report["run"]["inferred_ends"] == inferred
    assert memory(sear, "--show", "leaked", "--by", "function").row("after()")["total"] == 1000
    assert not report.says("skipped the hook")


def test_exceptions_that_skip_clangs_hooks_are_named(sear, build):
    report = trace(sear, build("traced/throws.cpp", "-finstrument-functions", compiler="clang++"))
    assert calls_of(report)["deep::dive(int)"] == 40 and report.says("skipped the hook")


def rust(sear, *flags):
    need("rustc")
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "1"}
    if "instrument-xray" not in subprocess.check_output(["rustc", "-Zhelp"], env=environment, text=True):
        pytest.skip("this rustc is too old for XRay")
    subprocess.run(["rustc", "-g", "-Zinstrument-xray=always", *flags, PROGRAMS / "traced" / "counted.rs"],
                   env=environment, cwd=sear.folder, check=True)


def assert_rust_calls(sear):
    counts = calls_of(sear.report())
    assert [counts[f"counted::{name}"] for name in ["work", "fib", "dive", "after"]] == [1, 354, 4, 1]
    assert [path for path in paths_of(sear) if path.endswith("counted::after")][0].endswith("counted::work counted::after")
    assert {call["end"] for call in single_calls(sear) if call["name"] == "counted::dive"} == {"inferred"}
    assert calls_of(sear.report("--thread", "other"))["counted::fib"] == 177


@pytest.mark.once
@pytest.mark.parametrize("level", "0123")
def test_rust_with_a_panic(sear, level):
    rust(sear, f"-Copt-level={level}")
    sear.run("trace", "--allocs", "./counted")
    assert_rust_calls(sear)
    assert memory(sear, "--show", "leaked", "--by", "function").row("counted::after")["total"] == 12345


@pytest.mark.once
def test_a_rust_addon_under_npm_test(sear):
    need("npm")
    rust(sear, "-O", "--crate-type=cdylib", "-o", "counted.node")
    (sear.folder / "package.json").write_text("""{"scripts": {"test": "node -e 'require(\\"./counted.node\\")'"}}""")
    sear.run("trace", "npm", "test", as_root=True, env={"PATH": os.environ["PATH"], "npm_config_update_notifier": "false"})
    assert_rust_calls(sear)


@pytest.mark.once
def test_cargo_adds_the_flag_to_the_users_own(sear):
    rust(sear, "--print=crate-name")
    (sear.folder / "src").mkdir()
    (sear.folder / "Cargo.toml").write_text('[package]\nname = "counted"\nversion = "0.1.0"\nedition = "2021"\n')
    source = (PROGRAMS / "traced" / "counted.rs").read_text()
    (sear.folder / "src" / "main.rs").write_text(source + '#[cfg(not(own_flag))]\ncompile_error!("lost");\n')
    options = {"as_root": True, "env": {"PATH": os.environ["PATH"], "RUSTFLAGS": "--cfg own_flag"}}
    sear.run("cargo", "--trace", **options)
    assert_rust_calls(sear)
    assert (sear.folder / "target" / "sear-trace").exists() and not (sear.folder / "target" / "release").exists()
    assert "needs --trace" in sear.error("cargo", "--allocs", status=125)
    assert "cannot go with --trace" in sear.error("cargo", "--trace", "--count", status=125)


def start_waiting(sear, program, *flags):
    """sear and its program, which makes a million calls once its input ends."""
    process = sear.start("trace", *flags, program, "waits", "1000000", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return process, next(int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "calls\n")


def test_the_program_waits_when_sear_falls_behind(sear, sleds):
    process, program = start_waiting(sear, sleds)
    process.send_signal(signal.SIGSTOP)
    process.stdin.close()
    wait_until(lambda: process_state(program) == "S")
    has_finished = select.select([process.stdout], [], [], 0.3)[0]
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0 and not has_finished
    report = sear.report()
    assert (calls_of(report)["leaf"], report["lost"]) == (1000000, 0) and report["run"]["waited_ns"] > 0


@pytest.mark.timing
def test_with_drop_events_are_dropped_and_counted(sear, sleds):
    process, _ = start_waiting(sear, sleds, "--drop")
    process.send_signal(signal.SIGSTOP)
    process.stdin.close()
    assert process.stdout.readline() == "done\n"
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    report = sear.report()
    # The program gives sear a fifth of a second to make room for these.
    assert calls_of(report).get("fib") == 177, STATISTICAL
    assert report["stacks"]["cut"] == report.row("fib")["total"]
    # The exit of `leaves` was dropped too, and perhaps that of one leaf.
    assert report["lost"] - 1 - 2 * (1000000 - calls_of(report)["leaf"]) in (0, 1) and report["lost"] > 1000000
    assert report.says("dropped because sear fell behind")


def test_the_program_outlives_sear(sear, sleds):
    process, _ = start_waiting(sear, sleds)
    process.kill()
    process.stdin.close()
    assert process.stdout.read() == "done\n"
    process.wait()


def test_the_limit_on_calling_contexts_keeps_counts_exact(sear, sleds):
    report = trace(sear, sleds, "left", "20")
    assert calls_of(report) == {"main": 1, "left": 2**20, "right": 2**20 - 1}
    assert report["stacks"]["cut"] > 0 and report.says("limit on calling contexts")
