"""The tracer on AArch64 and RISC-V. Both sear and its program run under QEMU."""

import subprocess

import pytest
from harness import PROGRAMS, ROOT, tool
from targets import cross_build, cross_compile, emulator, machine
from traced import KNOWN_CALLS, SLED_FLAGS, calls_of, memory, paths_of

BUILDS = [("aarch64", "clang"), ("aarch64", "gcc"), ("riscv64", "gcc")]


def compile_for(sear, target, compiler, source, name, *flags, link=()):
    path, program = PROGRAMS / "traced" / source, sear.folder / name
    if compiler == "gcc":
        return cross_compile(target, path, program, "-g", "-finstrument-functions", *flags, *link)
    headers = [word for word in machine.compiler(target) if word.startswith(("--sysroot", "-isystem"))]
    tool("clang", f"--target={target}-linux-gnu", *headers, "-g", "-O2", "-D_GNU_SOURCE", "-fPIC", *SLED_FLAGS, *flags, "-c", path, "-o", f"{program}.o")
    return cross_compile(target, f"{program}.o", program, *link)


def trace(sear, target, *words, flags=()):
    """`env` and the inner QEMU are programs of this machine, which skip the runtime and pass it on. QEMU may be linked
    statically, and sear takes such a launcher only behind `env`."""
    done = subprocess.run([*emulator(target), cross_build(target) / "sear", "trace", *flags, "env", *emulator(target), *words],
                          cwd=sear.folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("target, compiler", BUILDS)
def test_counts_are_exact(sear, target, compiler, level):
    assert trace(sear, target, compile_for(sear, target, compiler, "calls.c", "calls", level)) == "55\n"
    report = sear.report()
    assert calls_of(report) == KNOWN_CALLS and report["run"]["inferred_ends"] == 0
    assert paths_of(sear)["worker leaves leaf"] == 3000


@pytest.mark.parametrize("target, compiler", BUILDS)
def test_forks_jumps_coroutines_and_signals(sear, target, compiler):
    program = compile_for(sear, target, compiler, "calls.c", "calls")
    for mode, path, count in [("forks", "main forks leaves leaf", 1110), ("jumps", "main jumps leaf", 10),
                              ("switches", "coroutine leaves leaf", 200)]:
        trace(sear, target, program, mode)
        assert paths_of(sear)[path] == count
    handled = int(trace(sear, target, program, "signals", "1"))
    counts = calls_of(sear.report())
    assert (counts["leaf"], counts["in_handler"]) == (1000000, handled)


@pytest.mark.parametrize("target, compiler", BUILDS)
def test_a_context_that_is_resumed_again_and_a_longjmp(sear, target, compiler):
    assert trace(sear, target, compile_for(sear, target, compiler, "resumes.c", "resumes")) == "0\n1\n2\n"
    assert calls_of(sear.report()) == {"main": 1, "go_back": 1} and not sear.report().says("matched no open call")
    if compiler == "gcc":  # Clang has no __builtin_longjmp() there
        program = compile_for(sear, target, compiler, "fibers.c", "fibers")
        trace(sear, target, program, "jumps")
        assert paths_of(sear)["run jumps large_frame"] == 2
        trace(sear, target, program, "scheduled", "thread")
        assert paths_of(sear)["fiber leaf"] == 303


@pytest.mark.parametrize("flags", [[], ["-Os", "-mbranch-protection=standard"]])
def test_registers_are_unchanged_on_aarch64(sear, flags):
    program = compile_for(sear, "aarch64", "clang", "registers.c", "registers", "-DROUNDS=60000", *flags)
    assert trace(sear, "aarch64", program) == tool(*emulator("aarch64"), program)
    assert calls_of(sear.report())["sum_of"] == 60000


@pytest.mark.parametrize("target, compiler", BUILDS)
def test_libraries_that_are_loaded_later(sear, target, compiler):
    libraries = [compile_for(sear, target, compiler, "plugin.c", f"{name}.so", f"-DNAME={name}", "-fPIC", link=["-shared"])
                 for name in ["first", "second"]]
    trace(sear, target, cross_compile(target, PROGRAMS / "traced" / "host.c", sear.folder / "host"), *libraries)
    counts = calls_of(sear.report())
    assert (counts["first"], counts["second"]) == (11, 11)


@pytest.mark.parametrize("target", ["aarch64", "riscv64"])
def test_allocations(sear, target):
    program = cross_compile(target, PROGRAMS / "traced" / "heap.c", sear.folder / "heap", "-g", "-fno-builtin",
                            "-fasynchronous-unwind-tables")
    trace(sear, target, program, flags=["--allocs"])
    report = memory(sear)
    assert (report["allocated_bytes"], report["peak_bytes"], report["leaked_bytes"]) == (1601995, 1500777, 777)
    assert [frame["name"] for frame in report["rows"][0]["stack"][:3]] == ["spike", "known", "main"]


@pytest.mark.parametrize("target, way", [("aarch64", "deep lazy"), ("aarch64", "namespace"), ("riscv64", "deep lazy")])
def test_a_library_that_looks_past_preloaded_ones(sear, target, way):
    (sear.folder / "library.c").write_text("#include <stdlib.h>\nvoid *make(void) { return malloc(1000); }\n"
                                           "void drop(void *block) { free(block); }\n")
    flags = ["-g", "-fno-builtin", "-fasynchronous-unwind-tables", "-finstrument-functions"]
    library = cross_compile(target, sear.folder / "library.c", sear.folder / "library.so", "-shared", "-fPIC", *flags)
    trace(sear, target, cross_compile(target, PROGRAMS / "traced" / "binds.c", sear.folder / "binds", *flags), way, library,
          flags=["--allocs"])
    leaks = {row["name"]: row["total"] for row in memory(sear, "--show", "leaked", "--by", "function")["rows"]}
    assert (calls_of(sear.report())["make"], leaks["make"]) == (10, 10000) and "hand_over" not in leaks


@pytest.mark.parametrize("flags", [
    "", "-mbranch-protection=standard", "-mbranch-protection=pac-ret+leaf -march=armv8.3-a",
    "-mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a",
    "-mbranch-protection=standard -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"])  # as Fedora builds its loader
def test_the_loaders_empty_function_is_hooked_however_it_was_built(tmp_path, flags):
    sources = [ROOT / "runtime" / "tracer" / name for name in ["patch_aarch64.c", "near_page.c"]]
    program = cross_compile("aarch64", PROGRAMS / "traced" / "empty_function.c", tmp_path / "empty", f"-I{ROOT}/runtime", *sources,
                            "-ffunction-sections", "-Wl,--gc-sections", *flags.split())
    assert tool(*emulator("aarch64"), "-cpu", "max,pauth-impdef=on", program) == "2\n"
