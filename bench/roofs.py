"""Measures the roofs beside likwid-bench, and what the translator's counting pass costs."""

import json
import platform
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Any

from measure import Bench
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
Roof = dict[str, Any]
MAX_ROUNDS = 3
SECONDS = 0.25  # for each run of likwid-bench
SUFFIXES = {"scalar": "", "SSE": "_sse", "AVX": "_avx", "AVX2": "_avx_fma", "AVX-512": "_avx512_fma"}
PEAK_BYTES = 16_000  # likwid's peak kernels also load, from L1
FLOPS_PER_BYTE = 4  # roughly, in those kernels
MEMORY_BYTES = 10**9


def likwid(bench: Bench, kernel: str, size: int, roof: Roof) -> float:
    """Flops or bytes a second."""
    is_peak = roof["kind"] != "bandwidth"
    passes = max(3, round(SECONDS * roof["rate"] / (FLOPS_PER_BYTE if is_peak else 1) / size))
    text = bench.output(["likwid-bench", "-t", kernel, "-W", f"N:{size // 1000}kB:{roof['threads']}", "-i", str(passes)])
    return float(re.findall(r"MFlops/s:\s+(\S+)" if is_peak else r"MByte/s:\s+(\S+)", text)[0]) * 1e6


def likwid_runs(roof: Roof, team: list[Roof]) -> list[tuple[str, int]]:
    """Kernels and their bytes. Each level gets the traffic and the working set that sear gives it."""
    if roof["kind"] != "bandwidth":
        precision = "_sp" if roof["kind"] == "single" else ""
        return [(f"peakflops{precision}{SUFFIXES[roof['name']]}", PEAK_BYTES * roof["threads"])]
    widest = SUFFIXES[max(team, key=lambda other: int(other["vector_bits"]))["name"]]
    nearer = team[team.index(roof) - 1]["capacity"] or roof["capacity"]
    size = min(roof["capacity"] // 2, 8 * nearer) or MEMORY_BYTES
    return [(kernel, size) for kernel in [f"load{widest.removesuffix('_fma')}", f"stream{widest}", f"daxpy{widest}"]]


def compare_roofs(bench: Bench, rounds: int) -> None:
    """Other work slows likwid's long runs far more than sear's slices, so a busy machine gives no verdict."""
    ours: dict[int, list[float]] = {}
    theirs: dict[int, list[float]] = {}
    roofs: list[Roof] = []
    for _ in range(rounds):
        roofs = json.loads(bench.output(["./sear", "roofs", "--measure", "--format", "json"]))["roofs"]
        for place, roof in enumerate(roofs):
            team = [other for other in roofs if other["threads"] == roof["threads"]]
            ours.setdefault(place, []).append(roof["rate"])
            theirs.setdefault(place, []).append(max(likwid(bench, *words, roof) for words in likwid_runs(roof, team)))
    for place, roof in enumerate(roofs):
        our_rate, their_rate = statistics.median(ours[place]), statistics.median(theirs[place])
        figure = f"{roof['name']}, GB/s" if roof["kind"] == "bandwidth" else f"{roof['name']} {roof['kind']}, GFLOP/s"
        row(f"roofs, {roof['threads']} CPU", figure, f"{our_rate / 1e9:.1f} ({our_rate / their_rate:.0%})",
            f"likwid {their_rate / 1e9:.1f}", "95% of likwid",
            "BUSY" if roof["disturbed"] else verdict(our_rate >= 0.95 * their_rate))


def counting_cost(bench: Bench, title: str, command: list[str], rounds: int) -> None:
    """All CPU time of `sear roofline` but for one run of the program is held against the counting pass."""
    ratios = []
    for _ in range(rounds):
        bench.cost(["./sear", "roofs"])
        native, whole = bench.cost(command)[0], bench.cost(["./sear", "roofline", "--", *command])[0]
        ratios.append((whole - native) / native)
    ratio = statistics.median(ratios)
    row(title, "Translator's counting", f"{ratio:.2f}x native", "", "under 2x", verdict(ratio < 2))


def run(bench: Bench, rounds: int) -> None:
    if platform.machine() != "x86_64":
        row("roofs", "needs x86-64", "", "", "", "NOT RUN")
        return
    rounds = min(rounds, MAX_ROUNDS)
    shutil.copy(ROOT / "build" / "sear-translator", bench.folder)
    for name, more in {"dgemm": ["-l:libopenblas.so.0"], "plain_loops": ["-march=native", "-lm"]}.items():
        subprocess.run(["gcc", "-O3", "-g", ROOT / "bench" / f"{name}.c", *more, "-o", bench.folder / name], check=True)
    counting_cost(bench, "OpenBLAS", ["env", "OPENBLAS_NUM_THREADS=1", "./dgemm", "2000", "5"], rounds)
    for kernel in ["triad", "matmul", "calls"]:
        counting_cost(bench, kernel, ["./plain_loops", kernel], rounds)
    compare_roofs(bench, rounds)
