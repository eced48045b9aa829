"""Measures sear beside its peers, and prints each figure with its target. See docs/benchmarks.md."""

import argparse
import math
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Callable

import count
import counters
import roofline
import roofs
import imports
import trace
import views
from inputs import lean_program, sqlite_source
from measure import Bench, Run
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
SUITES: dict[str, Callable[[Bench, int], None]] = {
    "count": count.run,
    "trace": trace.run,
    "views": views.run,
    "roofs": roofs.run,
    "roofline": roofline.run,
    "stat": counters.run,
    "import": imports.run,
}
MEGABYTE = 1e6
REPORTS = 5  # perf can take ten seconds for one, so only the first rounds are timed up to the report


def median(runs: list[Run], figure: Callable[[Run], float]) -> float:
    return statistics.median(map(figure, runs))


def slow_down(runs: list[Run], alone: list[Run]) -> tuple[float, float]:
    """In percent: the median over rounds, and its standard error."""
    percents = [100 * (run.program_seconds / base.program_seconds - 1) for run, base in zip(runs, alone)]
    middle = statistics.median(percents)
    deviation = 1.48 * statistics.median(abs(percent - middle) for percent in percents)
    return middle, 1.25 * deviation / math.sqrt(len(percents))


def compare(bench: Bench, name: str, workload: list[str], rounds: int, real: bool, limit: float = 0) -> None:
    alone: list[Run] = []
    ours: list[Run] = []
    theirs: list[Run] = []
    bench.alone(workload)
    ways: list[tuple[list[Run], Callable[[list[str]], Run]]]
    ways = [(alone, bench.alone), (ours, bench.sear), (theirs, lambda words: bench.perf(words, len(theirs) < REPORTS))]
    for turn in range(rounds):
        # The order rotates, so that a machine that drifts favours no one.
        for runs, way in ways[turn % 3:] + ways[:turn % 3]:
            runs.append(way(workload))

    whole = median(ours, lambda run: run.whole_share)
    row(name, "whole stacks", f"{whole:.1%}", f"{bench.perf_whole_share():.1%}", "99% or more", verdict(whole >= 0.99))
    (slow, error), (perf_slow, perf_error) = slow_down(ours, alone), slow_down(theirs, alone)
    excess = slow - (limit or perf_slow + 2)
    noise = 2 * (error if limit else slow_down(ours, theirs)[1])
    row(name, f"slow-down of {median(alone, lambda run: run.program_seconds):.1f} s", f"{slow:.1f}% ± {error:.1f}",
        f"{perf_slow:.1f}% ± {perf_error:.1f}", f"under {limit:.0f}%" if limit else "perf's + 2 points",
        verdict(excess <= 0) if abs(excess) > noise else "in noise")
    if not real:
        return
    wait, perf_wait = (median(runs[:REPORTS], lambda run: run.seconds_to_report) for runs in (ours, theirs))
    row(name, "from exit to report", f"{wait * 1000:.0f} ms ({perf_wait / wait:.1f}x)", f"{perf_wait * 1000:.0f} ms",
        "5x sooner", verdict(perf_wait >= 5 * wait))
    size, perf_size = (median(runs, lambda run: run.file_bytes) / MEGABYTE for runs in (ours, theirs))
    row(name, "file size", f"{size:.3f} MB ({perf_size / size:.0f}x)", f"{perf_size:.1f} MB", "50x smaller",
        verdict(perf_size >= 50 * size))
    memory, perf_memory = (max(run.recorder_bytes for run in runs) / MEGABYTE for runs in (ours, theirs))
    row(name, "recorder's memory", f"{memory:.0f} MB", f"{perf_memory:.0f} MB", "under 150 MB", verdict(memory < 150))


def growth(bench: Bench, name: str, once: list[str], ten_times: list[str]) -> None:
    short, long = (bench.sear(workload).recorder_bytes / MEGABYTE for workload in (once, ten_times))
    row(name, "memory, ten times longer", f"{short:.0f} MB to {long:.0f} MB", "", "no larger (5%)",
        verdict(long <= 1.05 * short))


def export_cost(bench: Bench, recording: str, export: str) -> tuple[float, int]:
    output = "out.gz" if export == "firefox" else "out"
    cost = bench.cost(["./sear", "export", recording, "-f", export, "-o", output])
    (bench.folder / output).unlink()  # or the next export would pay for removing it
    return cost


def exports(bench: Bench) -> None:
    for name, samples in [("tenth.sear", 100_000), ("whole.sear", 1_000_000)]:
        subprocess.run([str(ROOT / "build" / "generate"), str(samples), bench.folder / name], check=True)
    for export in ["firefox", "perfetto", "pprof", "speedscope", "callgrind", "svg", "parquet", "folded"]:
        (tenth, _), (seconds, memory) = (sorted(export_cost(bench, name, export) for _ in range(5))[2]
                                         for name in ["tenth.sear", "whole.sear"])
        row(export, "a million samples", f"{seconds:.2f} s, {memory / MEGABYTE:.0f} MB", "", "under 2 s, 300 MB",
            verdict(seconds < 2 and memory < 300 * MEGABYTE))
        row(export, "against a tenth of them", f"{seconds / tenth:.1f}x the time", "", "linear (15x)",
            verdict(seconds < 15 * tenth))


def repeated(workload: list[str], times: int) -> list[str]:
    return ["sh", "-c", f'for i in $(seq {times}); do "$@" || exit; done', "sh", *workload]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--only", choices=["clang", "lean", "stack", "export", *SUITES])
    options = parser.parse_args()
    os.umask(0o022)
    cache = ROOT / "build"

    with tempfile.TemporaryDirectory(prefix="sear-bench-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(ROOT / "build" / "sear", folder)
        shutil.copy(ROOT / "bench" / "Check.lean", folder)
        for program in ["timed", "stack"]:
            subprocess.run(["gcc", "-O2", ROOT / "bench" / f"{program}.c", "-o", folder / program], check=True)
        bench = Bench(folder)
        row("Workload", "Figure", "sear", "Peer", "Target", "Result")
        row(*["---"] * 6)
        if options.only in (None, "clang"):
            shutil.copy(sqlite_source(cache), folder)
            clang = ["clang", "-O0", "-g", "-c", "sqlite3.c", "-o", "sqlite3.o"]
            compare(bench, "clang", clang, options.rounds, real=True)
            growth(bench, "clang", repeated(clang, 1), repeated(clang, 10))
        if options.only in (None, "lean"):
            lean = lean_program()
            if lean:
                compare(bench, "lean", [str(lean), "Check.lean"], options.rounds, real=True)
            else:
                row("lean", "needs micromamba or $LEAN", "", "", "", "NOT RUN")
        if options.only in (None, "stack"):
            compare(bench, "4 KB stack", ["./stack", "4", "800"], options.rounds, real=False)
            compare(bench, "400 KB stack", ["./stack", "400", "800"], options.rounds, real=False, limit=25)
            growth(bench, "400 KB stack", ["./stack", "400", "800"], ["./stack", "400", "8000"])
        if options.only in (None, "export"):
            exports(bench)
        for suite, run in SUITES.items():
            if options.only in (None, suite):
                run(bench, options.rounds)


if __name__ == "__main__":
    main()
