"""The Clang plugin's counts, against those that follow from the source."""

import shutil
import subprocess

import pytest
from harness import STATISTICAL, need
from rooflines import NEWEST, OLDEST, compile_loops, need_cpu, needs_translator, roofline

pytestmark = pytest.mark.once

N, SIDE, TILE, ROUNDS = 10007, 96, 32, 3
# With whichever version of the runtime is installed.
OPENMP = ("-Xclang", "-fopenmp", "-l:libomp.so.5")
KEPT = len(range(0, N, 3))
KERNELS = {"triad": (2 * N, 24 * N), "axpy": (2 * N, 24 * N), "dot": (2 * N, 16 * N), "stencil": (3 * N, 32 * N),
           "masked": (2 * KEPT, 8 * N + 16 * KEPT), "matmul": (2 * SIDE**3, 12 * SIDE**3 + 4 * SIDE**3 // TILE)}
# Without the last flag, a sum may not be reordered and so stays scalar.
VECTORS = {"scalar": ("", ["-fno-vectorize", "-fno-slp-vectorize"]), "AVX2": ("avx2", ["-mavx2", "-mfma", "-ffast-math"]),
           "AVX-512": ("avx512f", ["-mavx512f", "-mprefer-vector-width=512", "-ffast-math"])}


def assert_kernels(report):
    counted = {name: (report.row(name)["flops"], report.row(name)["bytes"]) for name in KERNELS}
    assert counted == {name: (ROUNDS * flops, ROUNDS * size) for name, (flops, size) in KERNELS.items()}


@pytest.mark.parametrize("clang", [OLDEST, NEWEST])
@pytest.mark.parametrize("level", ["-O1", "-O2", "-O3"])
@pytest.mark.parametrize("vectors", VECTORS)
def test_counts_follow_from_the_source(sear, clang, level, vectors):
    feature, flags = VECTORS[vectors]
    need_cpu(feature)
    flags = [*flags, "-fvectorize"] if feature else flags
    report = roofline(sear, compile_loops(sear, "kernels.c", level, *flags, clang=clang))
    assert_kernels(report)
    triad = report.row("triad")
    assert (triad["file"], triad["line"]) == (f"{sear.folder}/kernels.c", 24)
    assert (triad["bytes_stored"], triad["scalar_single"] + triad["vector_single"]) == (8 * N * ROUNDS, 0)
    assert triad["vector_share"] > 0.99 if feature else triad["vector_share"] == 0
    assert (report.row("masked")["masked_bytes"] > 0) == bool(feature)
    assert report.row("matmul")["scalar_double"] + report.row("matmul")["vector_double"] == 0


@pytest.mark.parametrize("clang", [OLDEST, NEWEST])
@pytest.mark.parametrize("target, flags, cpus", [
    ("riscv64", ["-march=rv64gcv", "-ffast-math"], [f"rv64,v=true,vext_spec=v1.0,vlen={bits}" for bits in (128, 256, 512)]),
    ("aarch64", ["-march=armv8-a+sve"], [f"max,sve-default-vector-length={bits // 8}" for bits in (128, 512)]),
])
def test_scalable_vectors_count_at_their_real_length(sear, clang, target, flags, cpus):
    need(f"qemu-{target}")
    need(f"{target}-linux-gnu-gcc")
    program = compile_loops(sear, "kernels.c", "-O3", f"--target={target}-linux-gnu", "-static", *flags, clang=clang)
    trips = []
    for cpu in cpus:
        report = roofline(sear, f"qemu-{target}", "-cpu", cpu, program)
        assert_kernels(report)
        assert report.row("triad")["vector_share"] > 0.99
        trips.append(report.row("triad")["trips"])
    assert trips[0] > 3.5 * trips[-1]


@needs_translator
@pytest.mark.parametrize("vectors", VECTORS)
def test_the_engines_agree(sear, vectors):
    feature, flags = VECTORS[vectors]
    need_cpu(feature)
    program = compile_loops(sear, "kernels.c", "-O3", *flags)
    plugin, translator = (roofline(sear, "--engine", engine, program) for engine in ("plugin", "translator"))
    assert translator.row("masked")["masked_bytes"] == plugin.row("masked")["masked_bytes"]
    for name in KERNELS:
        # Some versions of Clang leave a second loop for the remainder.
        found, wanted = (sum(row["flops"] for row in report["rows"] if row["name"] == name) for report in (translator, plugin))
        assert wanted and found == pytest.approx(wanted, rel=0.01), name


@pytest.mark.parametrize("clang, flags", [(OLDEST, ["-O2", "-static"]), (NEWEST, ["-O2"]), (NEWEST, ["-O0"])])
def test_odd_flow_callees_threads_and_processes(sear, clang, flags):
    program = compile_loops(sear, "flows.c", *flags, clang=clang)
    for case, status, name, flops in [
        ("threads", 0, "spin", 4000), ("forks", 0, "forks", 4_000_000), ("exit", 3, "leave", 500), ("kill", 137, "leave", 500),
        ("longjmp", 0, "leave", 500), ("jumps", 0, "jumps", 1000), ("variadic", 0, "variadic", 4),
        ("small-calls", 0, "small_calls", 2000),
    ]:
        report = roofline(sear, program, case, status=status)
        assert sum(row["flops"] for row in report["rows"] if row["name"] == name) == flops, case
        assert report.says(f"status {status} in both passes") == bool(status)
    report = roofline(sear, program, "callees")
    assert [(report.row(name)["flops"], report.row(name)["unseen_calls"]) for name in ("callees", "spin")] == [(4000, 0), (10000, 0)]
    report = roofline(sear, program, "library")
    assert (report.row("library")["unseen_calls"], report.row("library")["entries"], report.row("library")["flops"]) == (1000, 1, 0)
    assert "1,000 calls went into code that was not counted" in report.row("library")["verdict"]


@pytest.mark.parametrize("clang", [OLDEST, NEWEST])
def test_forced_tail_calls_of_a_small_function(sear, clang):
    report = roofline(sear, compile_loops(sear, "tail_calls.c", "-O1", clang=clang))
    assert [report.row(name)["flops"] for name in ("main", "repeat")] == [6000, 20000]


def test_trips_of_a_loop_that_was_not_unrolled(sear):
    report = roofline(sear, compile_loops(sear, "flows.c", "-O1"), "callees")
    assert (report.row("spin")["entries"], report.row("spin")["trips"]) == (1000, 10000)


def test_gathers_and_openmp(sear):
    need_cpu("avx2")
    program = compile_loops(sear, "flows.c", "-O3", "-mavx2", "-mtune=skylake", *OPENMP)
    gather = roofline(sear, program, "gather").row("gather")
    assert (gather["flops"], gather["bytes"]) == (1000, 20000)
    assert 7000 < gather["gathered_bytes"] <= 8000
    assert roofline(sear, program, "parallel").row("parallel")["flops"] == 1000


@pytest.mark.parametrize("clang", [OLDEST, NEWEST])
def test_exceptions(sear, clang):
    program = compile_loops(sear, "throws.cpp", "--driver-mode=g++", "-O2", clang=clang)
    assert roofline(sear, program).row("attempts(Big const&)")["flops"] == 1900


def test_a_library_built_with_the_plain_flag_under_a_program_without(sear):
    compile_loops(sear, "kernels.c", "-c")
    flag = sear.run("cc", "--print-flags").stdout.strip()
    assert flag.endswith(NEWEST.replace("clang", "libsear-plugin") + ".so") and flag.startswith("-fpass-plugin=/")
    for words in ([NEWEST, flag, "-g", "-O2", "-fPIC", "-shared", "-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections",
                   "kernels.c", "-o", "libkernels.so"], ["gcc", "./libkernels.so", "-o", "program"]):
        subprocess.run(words, check=True, **sear.options())
    report = roofline(sear, "./program", "300")
    assert report.row("triad")["flops"] == 300 * 2 * N
    assert report.row("matmul")["seconds"], STATISTICAL


def test_alone_a_program_behaves_as_usual(sear):
    program = compile_loops(sear, "kernels.c", "-O2")
    before = sorted(sear.folder.iterdir())
    for env in ({}, {"SEAR_LOOPS": "kernels.c"}, {"SEAR_LOOPS": "/no/such/file"}):
        done = subprocess.run([program], capture_output=True, **sear.options(env=env))
        assert (done.returncode, done.stdout, done.stderr) == (0, "60051\n", "")
    assert sorted(sear.folder.iterdir()) == before


def test_without_debug_information_a_function_is_one_row(sear):
    report = roofline(sear, compile_loops(sear, "flows.c", "-O2", "-g0"), "halves", "1000")
    assert (report.row("halves")["flops"], report.row("halves")["line"]) == (8000, None)
    assert report.says("halves has no debug information")


@pytest.mark.skipif(NEWEST == OLDEST, reason="needs two versions of Clang with a plugin")
def test_compilers_that_do_not_fit(sear):
    compile_loops(sear, "kernels.c", "-c")
    assert "install clang-19" in sear.error("cc", "kernels.c", status=125, env={"PATH": str(sear.folder)})
    assert "without Clang" in sear.error("cc", "kernels.c", status=125, env={"SEAR_CLANG": "gcc"})
    shutil.copy(sear.program, sear.folder)
    alone = type(sear)(sear.folder / "sear", sear.folder)
    assert "install llvm-22-dev" in alone.error("cc", "kernels.c", status=125)
    for clang, other in [(OLDEST, NEWEST), (NEWEST, OLDEST), ("clang", NEWEST)]:
        flag = sear.run("cc", "--print-flags", env={"SEAR_CLANG": other}).stdout.strip()
        done = subprocess.run([clang, flag, "-c", "kernels.c"], capture_output=True, **sear.options())
        assert done.returncode == 1 and f"use {other}" in done.stderr, done.stderr
    assert "no such file" in sear.run("cc", "missing.c", status=1).stderr
