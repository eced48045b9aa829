"""Measures the roofs beside likwid-bench."""

import json
import re
import statistics
from typing import Any, Iterator

from measure import Bench, require_x86_64
from table import Row, rounds_text, verdict

Roof = dict[str, Any]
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


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    """Other work slows likwid's long runs far more than sear's slices, so a busy machine gives no verdict."""
    require_x86_64()
    runs = [json.loads(bench.output(["./sear", "roofs", "--measure", "--format", "json"]))["roofs"]
            for _ in range(rounds)]
    for roof, measured in zip(runs[0], zip(*runs)):
        team = [other for other in runs[0] if other["threads"] == roof["threads"]]
        ours = statistics.median(one["rate"] for one in measured) / 1e9
        theirs = max(likwid(bench, *words, roof) for words in likwid_runs(roof, team)) / 1e9
        figure = f"{roof['name']}, GB/s" if roof["kind"] == "bandwidth" else f"{roof['name']} {roof['kind']}, GFLOP/s"
        is_busy = 2 * sum(one["disturbed"] for one in measured) > rounds
        yield Row("roofs", f"{roof['threads']} thread{'s' * (roof['threads'] > 1)}", figure, f"{ours:.1f}",
                  f"likwid {theirs:.1f}", f"{ours / theirs:.0%}", "95%",
                  "machine busy" if is_busy else verdict(ours >= 0.95 * theirs), rounds_text(rounds, 1))
