"""Measures the roofs beside likwid-bench."""

import json
import platform
import re
import statistics
from typing import Any

from measure import Bench
from table import row, verdict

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


def run(bench: Bench, rounds: int) -> None:
    if platform.machine() != "x86_64":
        row("roofs", "needs x86-64", "", "", "", "NOT RUN")
        return
    ours: dict[int, list[float]] = {}
    theirs: dict[int, list[float]] = {}
    roofs: list[Roof] = []
    for _ in range(min(rounds, MAX_ROUNDS)):
        roofs = json.loads(bench.output(["./sear", "roofs", "--measure", "--format", "json"]))["roofs"]
        for place, roof in enumerate(roofs):
            team = [other for other in roofs if other["threads"] == roof["threads"]]
            ours.setdefault(place, []).append(roof["rate"])
            theirs.setdefault(place, []).append(max(likwid(bench, *words, roof) for words in likwid_runs(roof, team)))
    for place, roof in enumerate(roofs):
        our_rate, their_rate = statistics.median(ours[place]), statistics.median(theirs[place])
        figure = f"{roof['name']}, GB/s" if roof["kind"] == "bandwidth" else f"{roof['name']} {roof['kind']}, GFLOP/s"
        row(f"roofs, {roof['threads']} CPU", figure, f"{our_rate / 1e9:.1f} ({our_rate / their_rate:.0%})",
            f"likwid {their_rate / 1e9:.1f}", "95% of likwid", verdict(our_rate >= 0.95 * their_rate))
