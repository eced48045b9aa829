"""The rows of a roofline for programs that were not built with the plugin."""

import platform
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, tool

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the translator runs x86-64 code only")

CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
CALLS, N, SIDE = 10, 10007, 64
ELEMENTS = CALLS * N
AVX2, AVX512 = ("-mavx2", "-mfma"), ("-march=skylake-avx512", "-mprefer-vector-width=512")


@pytest.fixture
def roofline(sear, shared_folder):
    cache = shared_folder / "roofs"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)

    def run(*command, status=0):
        sear.run("roofline", "--", *command, status=status, env={"XDG_CACHE_HOME": str(cache)})
        return sear.report("--top", "0", "--min-share", "0")

    return run


def need_cpu(flags):
    for flag, feature in [(AVX2[0], "avx2"), (AVX512[0], "avx512vl")]:
        if flag in flags and feature not in CPU_FLAGS:
            pytest.skip(f"this CPU has no {feature}")


def line_of(function, statement):
    lines = (PROGRAMS / "unbuilt_loops.c").read_text().splitlines()
    start = next(place for place, line in enumerate(lines) if line.startswith("KERNEL") and f" {function}(" in line)
    return next(place for place in range(start, len(lines)) if statement in lines[place]) + 1


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ("-O1", "-fno-pie", "-no-pie")), ("gcc", ("-O2",)), ("gcc", ("-O3",)), ("gcc", ("-O3", *AVX2)),
    ("gcc", ("-O3", *AVX512)), ("clang", ("-O1",)), ("clang", ("-O2", *AVX2)), ("clang", ("-O3", *AVX512)),
], ids=lambda value: value if isinstance(value, str) else "".join(value))
def test_flops_and_bytes_follow_from_the_source(roofline, build, compiler, flags):
    need_cpu(flags)
    report = roofline(build("unbuilt_loops.c", "-g", *flags, compiler=compiler))
    for name, loaded, stored in [("triad", 16, 8), ("axpy", 16, 8), ("dot", 16, 0)]:
        loop = report.row(name)
        assert (loop["flops"], loop["bytes_loaded"], loop["bytes_stored"]) == (2 * ELEMENTS, loaded * ELEMENTS, stored * ELEMENTS)
        assert loop["line"] == line_of(name, "for (")
        assert loop["scalar_single"] == loop["vector_single"] == loop["unread_masks"] == 0
    assert (report.row("triad")["vector_share"] > 0.99) == ("-O3" in flags or AVX2[0] in flags)
    assert (report.row("triad")["fused_flops"] > 0) == (AVX2[0] in flags or AVX512[0] in flags)

    # gcc does the last pairs of elements in vectors of four: three pairs after AVX-512, and else one.
    stencil = report.row("stencil")
    unused_lanes = 0 if compiler == "clang" else 6 if AVX512[0] in flags else 2
    assert stencil["scalar_single"] + stencil["vector_single"] - 3 * ELEMENTS in (0, 3 * unused_lanes * CALLS)
    assert stencil["bytes_stored"] == 4 * ELEMENTS

    masked = report.row("masked")
    # gcc unrolls the remainder, of up to 7 elements. Without flops, nothing ties it to the loop.
    left_out = (8 * ELEMENTS - masked["bytes_loaded"]) // (8 * CALLS)
    assert left_out in ((0, 3, 7) if masked["masked_bytes"] and compiler == "gcc" else (0,))
    assert (masked["bytes_stored"], masked["unread_masks"]) == (8 * ((N - left_out) // 2) * CALLS, 0)

    matmul = report.row("matmul")
    assert (matmul["flops"], matmul["entries"], matmul["trips"]) == (2 * SIDE**3 * CALLS, CALLS, SIDE // 16 * CALLS)
    assert matmul["line"] == line_of("matmul", "for (")

    for name, flops in [("calls", 2), ("calls_deeper", 3), ("cold_path", 1), ("recursion", 15)]:
        assert report.row(name)["flops"] == flops * ELEMENTS
    assert report.row("calls")["trips"] == ELEMENTS
    # For this CPU, clang unrolls the first loop, and its odd last round touches no data.
    left_out = CALLS if compiler == "clang" and AVX512[0] in flags else 0
    switches = sorted(loop["flops"] for loop in report["rows"] if loop["name"] == "switches")
    assert switches in ([ELEMENTS, 3 * ELEMENTS], [ELEMENTS - left_out, 3 * ELEMENTS])
    assert not {"choose_twice", "square", "tree"} & set(report.names())
    # gcc 14 unrolls this one, and does the odd round first.
    assert report.row("in_thread")["flops"] in ((3 * N, 3 * (N - 1)) if compiler == "gcc" else (3 * N,))
    assert not report.says("estimate")


def test_a_vector_loop_whose_test_has_no_line_joins_its_remainder(roofline, build):
    need_cpu(AVX2)
    stencil = roofline(build("unbuilt_loops.c", "-g", *AVX2, compiler="clang-19")).row("stencil")
    assert (stencil["flops"], stencil["line"]) == (3 * ELEMENTS, line_of("stencil", "for ("))


def test_only_the_lanes_that_are_kept_count(roofline, build):
    need_cpu(AVX2)
    report = roofline(build("loops/masks.c", "-O1", *AVX2))
    each_round = {"chain": (2, 16), "singles": (2, 8), "narrow": (1, 8), "gathers": (0, 24), "blend": (7, 32),
                  "also_stored_whole": (4, 40), "running_sum": (4, 8), "shuffled": (4, 8), "keeps_flags": (1, 8)}
    assert {name: (report.row(name)["flops"] / 1000, report.row(name)["bytes"] / 1000) for name in each_round} == each_round


@pytest.mark.parametrize("flags", [AVX2, AVX512], ids="".join)
def test_a_masked_loop_of_gcc_counts_as_its_source_says(roofline, build, flags):
    need_cpu(flags)
    masked = roofline(build("loops/kernels.c", "-g", "-O3", "-ffast-math", *flags)).row("masked")
    kept = len(range(0, N, 3))
    assert masked["masked_flops"] > 0 and masked["flops"] == pytest.approx(3 * 2 * kept, rel=0.001)
    assert masked["masked_bytes"] == pytest.approx(3 * 16 * kept, rel=0.001)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_merging_masks_and_narrowing_stores_count_as_their_source_says(roofline, build, compiler):
    need_cpu(AVX512)
    report = roofline(build("loops/choices.c", "-g", "-O3", "-ffast-math", *AVX512, compiler=compiler))
    assert report.row("either")["masked_flops"] > 0
    assert (report.row("either")["flops"], report.row("narrowing")["bytes_stored"]) == (1024, 512)


def test_a_stripped_program_has_the_same_flops(sear, roofline, build):
    program = build("unbuilt_loops.c", "-g", "-O1")
    tool("strip", program, "-o", sear.folder / "stripped")
    named, stripped = ([loop["flops"] for loop in roofline(path)["rows"] if loop["flops"]]
                       for path in [program, sear.folder / "stripped"])
    assert sorted(named) == sorted(stripped) and len(named) == 12


def test_a_share_of_a_callee_that_varies_is_called_an_estimate(roofline, build):
    report = roofline(build("unbuilt_loops.c", "-g"), "uneven")
    assert report.row("always_long")["flops"] + report.row("sometimes_long")["flops"] == pytest.approx(4 * (N + N // 2), abs=1)
    assert report.says("Of a loop in always_long, 100% of the flops")
    report = roofline(build("unbuilt_loops.c", "-g"), "stores")
    assert report.says("Of a loop in stores_every, ") and not report.says("of the flops")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_calls_of_small_functions_count_whole_though_signals_interrupt_them(roofline, build, compiler):
    calls = 20_000_000
    report = roofline(build("leaf_calls.c", "-g", compiler=compiler), str(calls), str(calls), "signals")
    assert (report.row("with_a_branch")["flops"], report.row("with_a_frame")["flops"]) == (calls * 3 // 2, calls)
    # Each call stores and loads its return address, and the loop stores the result.
    assert report.row("with_a_branch")["bytes_stored"] == 16 * calls
    assert report.row("with_a_frame")["bytes_stored"] == 24 * calls
    assert not report.says("overwrote")


def test_small_functions_that_return_elsewhere_fault_or_take_turns(roofline, build):
    report = roofline(build("diverted_returns.c", "-g"))
    assert (report.row("with_skips")["flops"], report.row("with_faults")["flops"]) == (1000, 1000)
    assert report.row("with_pointers")["flops"] == 500 * (1 + 3)
    assert not report.says("overwrote") and not report.says("status")


def test_a_thread_that_spins_in_a_small_function_sees_it_rewritten(roofline, build):
    assert not roofline(build("patched_spinner.c", "-g"), status=7).says("overwrote")


def test_a_program_that_exits_inside_a_loop_keeps_its_counts(roofline, build):
    report = roofline(build("unbuilt_loops.c", "-g"), "exit", status=3)
    assert report.row("exits_halfway")["flops"] == N // 2


@pytest.mark.parametrize("threads", [1, 2])
def test_openblas_multiplies_in_two_n_cubed_flops(sear, roofline, threads):
    tool("gcc", "-O2", ROOT / "bench" / "dgemm.c", "-l:libopenblas.so.0", "-o", sear.folder / "dgemm")
    report = roofline("env", f"OPENBLAS_NUM_THREADS={threads}", "./dgemm", "1000", "1")
    kernels = [loop for loop in report["rows"] if "openblas" in loop["module"]]
    assert sum(loop["scalar_double"] + loop["vector_double"] for loop in kernels) == pytest.approx(2 * 1000**3, rel=0.01)


def test_the_kernels_of_the_roofs_do_what_they_claim(sear, roofline, build):
    sources = [ROOT / "src" / name for name in ["roofs/kernels_x86_64.c", "base/array.c", "base/memory.c"]]
    program = build("roof_kernels.c", f"-I{ROOT}/src", *sources)
    *peaks, (_, count, size) = [line.split() for line in tool(program).splitlines()]
    loops = roofline(program)["rows"]
    for precision in ["double", "single"]:
        counted = [loop[f"scalar_{precision}"] + loop[f"vector_{precision}"] for loop in loops if loop["name"].endswith(precision)]
        assert sorted(counted) == sorted(int(flops) for _, kind, _, flops in peaks if kind == precision)
    for suffix, stored in [("_load", 0), ("_move", int(size))]:
        counted = [(loop["bytes_loaded"], loop["bytes_stored"]) for loop in loops if loop["name"].endswith(suffix)]
        assert counted == [pytest.approx((2 * int(size), stored), rel=0.01)] * int(count)
