"""The tracer runs any program as it runs natively, or stays out of it and says so."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, need_root, tool, wait_until
from traced import KNOWN_CALLS, calls_of, instrumented, memory, trace

MODES = [[], ["--allocs"]]
WAYS = ["execve", "execvp", "execl", "posix_spawn", "system", "syscall"]
BIND_LEAKS = {"make": 13200, "make_below": 3000, "on_load": 7}


def natively(sear, *words, **options):
    return subprocess.run(words, capture_output=True, **sear.options(**options))


def program_messages(text):
    """What comes before sear's summary."""
    return re.split(r"^(?:Command |sear: )", text, flags=re.MULTILINE)[0].strip()


@pytest.mark.parametrize("flags", MODES)
def test_errors_descriptors_signals_and_waits_are_unchanged(sear, build, flags):
    program = instrumented(build, "unchanged.c", "gcc", "-fno-builtin")
    expected = natively(sear, program).stdout
    assert "libabsent.so" in expected and "0 surprising descriptors\n0 interruptions" in expected
    assert sear.run("trace", *flags, program).stdout == expected


def test_the_programs_own_hooks_are_still_called(sear, build):
    program = instrumented(build, "calls.c", "gcc", "-Wl,--no-as-needed", str(build("traced/own_hooks.c", "-shared", "-fPIC")))
    assert sear.run("trace", program).stdout == f"55\n{2 * sum(KNOWN_CALLS.values())}\n"
    assert calls_of(sear.report()) == KNOWN_CALLS


@pytest.mark.once
@pytest.mark.parametrize("compiler, flags", [
    *(("gcc", f"-fsanitize={name}") for name in ["address", "thread", "leak"]), ("gcc", "-fsanitize=address -static-libasan"),
    *(("clang", f"-fsanitize={name}") for name in ["address", "thread", "leak", "memory"]),
    ("clang", "-fsanitize=address -shared-libsan")])
def test_a_sanitizer_keeps_its_heap(sear, build, compiler, flags):
    runtimes = tool("clang", "-print-runtime-dir").strip()
    program = build("traced/calls.c", "-finstrument-functions", f"-Wl,-rpath,{runtimes}", *flags.split(), compiler=compiler)
    if natively(sear, program).returncode:
        pytest.skip("this sanitizer does not work on this kernel")
    for mode in MODES:
        done = sear.run("trace", *mode, program)
        assert (done.stdout, program_messages(done.stderr)) == ("55\n", "")
        assert calls_of(sear.report()) == KNOWN_CALLS
    assert "sanitizer's allocator" in sear.error("memory")


def test_a_sanitizer_with_options_of_its_own_finds_the_same_leak(sear, build):
    def findings(text):
        return re.findall(r"^ +#\d+ \w+ (in .*)", text, re.MULTILINE)

    words = ["env", "ASAN_OPTIONS=exitcode=9", build("traced/heap.c", "-g", "-fno-builtin", "-fsanitize=address"), "requests"]
    expected = natively(sear, *words)
    assert expected.returncode == 9 and findings(expected.stderr)
    assert findings(sear.run("trace", "--allocs", *words, status=9).stderr) == findings(expected.stderr)


def test_undefined_behavior_sanitizer_hides_nothing(sear, build):
    sear.run("trace", "--allocs", build("traced/heap.c", "-g", "-fno-builtin", "-fsanitize=undefined"))
    assert memory(sear, "--focus", "^known$")["allocated_bytes"] == 1601995


@pytest.fixture
def musl(build):
    return build("traced/echoes.c", compiler="musl-gcc")


@pytest.fixture
def i386(sear):
    if platform.machine() != "x86_64" or not Path("/lib32/libc.so.6").exists():
        pytest.skip("there is no 32-bit C library")
    # Debian's 32-bit headers cannot be installed beside its cross compilers.
    (sear.folder / "i386.c").write_text('int puts(const char *); void exit(int);\n'
                                        '__attribute__((force_align_arg_pointer)) void _start(void) { puts("a b c"); exit(0); }\n')
    tool("gcc", "-m32", "-nostdlib", sear.folder / "i386.c", "/lib32/libc.so.6", "-o", sear.folder / "i386")
    if natively(sear, "sh", "-c", "./i386").returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    return sear.folder / "i386"


@pytest.fixture(params=[("musl", "does not use the GNU C library"), ("i386", "is a 32-bit program")], ids=lambda pair: pair[0])
def foreign(request):
    return request.getfixturevalue(request.param[0]), request.param[1]


def assert_runs_quietly(sear, *words, **options):
    done = sear.run("trace", *words, env={"WORD": "c"}, **options)
    assert (done.stdout, program_messages(done.stderr)) == ("a b c\n", "")


def test_a_foreign_program_runs_and_has_no_heap_to_show(sear, foreign):
    program, reason = foreign
    assert_runs_quietly(sear, "--allocs", program, "a", "b")
    assert f"is not traced: it {reason}" in sear.error("memory")


@pytest.mark.parametrize("way", WAYS)
def test_a_foreign_child_runs_however_it_is_started(sear, build, foreign, way):
    program, reason = foreign
    assert_runs_quietly(sear, "--allocs", build("traced/launches.c"), way, program)
    assert sear.report().says(f"{program} is not traced: it {reason}") or way == "syscall"
    assert_runs_quietly(sear, "env", build("traced/launches.c", "-static"), way, program)


def test_a_child_of_a_musl_program_is_traced(sear, build):
    launcher = build("traced/launches.c", compiler="musl-gcc")
    assert calls_of(trace(sear, launcher, "posix_spawn", instrumented(build, "calls.c"))) == {"main": 1}


@pytest.mark.parametrize("name", ["libsear-tracer.so", "libsear-heap-tracer.so"])
def test_any_loader_can_load_the_runtime(sear, build, name):
    runtime = sear.program.parent / name
    assert "NEED" not in tool("readelf", "--dynamic", runtime)  # neither a library nor a version
    assert set(re.findall(r" U (\S+)", tool("nm", "--dynamic", runtime))) <= {"abort", "environ", "pthread_mutex_lock", "pthread_mutex_unlock"}
    for words in [[build("traced/heap.c", "-fno-builtin", "-Dpvalloc=valloc", compiler="musl-gcc")],
                  [build("traced/launches.c", compiler="musl-gcc"), "execl", "/bin/true"]]:
        done = natively(sear, *words, env={"LD_PRELOAD": str(runtime)})
        assert (done.returncode, done.stderr) == (0, "")


def test_a_child_that_cannot_read_the_runtime_hears_no_complaint(sear, build):
    need_root("change the user")
    private = sear.folder / "private"
    private.mkdir(0o700)
    for file in [sear.program, sear.program.parent / "libsear-tracer.so"]:
        shutil.copy(file, private)
    sear.program = private / "sear"
    assert_runs_quietly(sear, "setpriv", "--reuid=65534", build("traced/echoes.c"), "a", "b", as_root=True)
    assert "cannot reach sear" in sear.run("report", as_root=True).stdout


@pytest.mark.parametrize("forbidden, leaves", [("reboot", False), ("mremap", True), ("prctl", True)])
def test_a_seccomp_filter_kills_nothing(sear, build, forbidden, leaves):
    assert sear.run("trace", "--allocs", build("traced/confined.c", "-g"), forbidden).stdout == "done\n"
    report = memory(sear, "--process", "confined", "--ignore", "pthread_create")
    assert bool(report.says("seccomp")) == leaves
    assert (report["leaked_bytes"], report["undecided_bytes"]) == ((0, 100) if leaves else (200, 0))


def bound_plugin(build, compiler):
    dependency = instrumented(build, "bound_plugin.cpp", compiler, "-shared", "-fPIC", "-fno-builtin", "-DDEPENDENCY")
    return instrumented(build, "bound_plugin.cpp", compiler, "-shared", "-fPIC", "-fno-builtin", "-Wl,--no-as-needed", str(dependency))


def assert_bound_plugin_is_seen(sear, shares_allocator):
    counts = calls_of(sear.report())
    assert [counts[name] for name in ["make", "make_below", "drop"]] == [10, 20, 20 if shares_allocator else 10]
    leaks = {row["name"].removesuffix("()"): row["total"] for row in memory(sear, "--show", "leaked", "--by", "function")["rows"]}
    assert leaks.items() >= BIND_LEAKS.items() and "hand_over" not in leaks
    assert memory(sear, "--focus", "^make$")["allocated_bytes"] == 10 * (1000 + 20 + 2 * 300 + 50000 + 60000)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("way", ["deep", "deep lazy", "namespace", "namespace lazy"])
def test_a_library_that_looks_past_preloaded_ones(sear, build, way, compiler):
    done = sear.run("trace", "--allocs", build("traced/binds.c", "-g", "-fno-builtin"), way, bound_plugin(build, compiler))
    assert done.stdout == ("shared\n" if "deep" in way else "apart\n")
    assert_bound_plugin_is_seen(sear, "deep" in way)


def test_a_deeply_bound_library_keeps_the_c_librarys_allocator(sear, build):
    """Had its blocks gone to the program's allocator, that would have ended the program."""
    (sear.folder / "pool.c").write_text("""
        #include <stdlib.h>
        static char pool[1 << 22]; static size_t used;
        void *malloc(size_t size) { if (size == 1000) abort(); return pool + (used += (size + 15) / 16 * 16) - (size + 15) / 16 * 16; }
        void *calloc(size_t count, size_t size) { return malloc(count * size); }
        void free(void *block) { if (block && (size_t)((char *)block - pool) >= sizeof(pool)) abort(); }
    """)
    tool("gcc", "-shared", "-fPIC", "-fno-builtin", sear.folder / "pool.c", "-o", sear.folder / "pool.so")
    words = [build("traced/binds.c", "-g", "-fno-builtin", "-Wl,--no-as-needed", str(sear.folder / "pool.so")), "deep",
             bound_plugin(build, "g++")]
    assert sear.run("trace", "--allocs", *words).stdout == natively(sear, *words).stdout == "apart\n"
    assert_bound_plugin_is_seen(sear, False)


def test_a_crowd_of_threads_loses_nothing(sear, build):
    crowd = build(str(PROGRAMS.parent.parent / "bench" / "crowd.c"), "-g")
    sear.run("trace", "--allocs", crowd, "1000")
    report = memory(sear, "--focus", "^work$")
    assert (report["allocated_blocks"], report["leaked_bytes"], report["lost"]) == (10000, 0, 0)
    assert set(memory(sear, "--show", "allocated", "--focus", "^work$", "--by", "thread").names()) == {"worker"}


def test_a_killed_sear_leaves_only_the_recording(sear, build):
    (sear.folder / "tmp").mkdir(0o777)
    (sear.folder / "tmp").chmod(0o777)
    process = sear.start("trace", "--allocs", build("traced/heap.c"), "holds", stdin=subprocess.PIPE,
                         env={"TMPDIR": str(sear.folder / "tmp")})
    assert process.stdout.readline() == "ready\n"
    wait_until((sear.folder / "profile.sear").exists)
    shared = [line for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines() if " rw-s " in line]
    process.kill()
    process.communicate()
    assert shared and all("(deleted)" in line for line in shared)
    assert sorted(os.listdir(sear.folder)) == ["profile.sear", "tmp"] and not os.listdir(sear.folder / "tmp")
