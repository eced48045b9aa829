"""Counts instructions beside callgrind: the whole command, with call graph and names."""

import shutil
import statistics
import subprocess
from typing import Iterator

from inputs import sqlite_source
from measure import ROOT, Bench
from table import Row, rounds_text, verdict

GOAL = 25
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]
PYTHON = """
def score(n): return n * n % 7
table = {}
for n in range(1000000): table[n % 1000] = score(n) + len(str(n))
"""
PERL = 'my %seen; for my $n (1 .. 1000000) { $seen{"k" . $n % 5003} += length sprintf "%x", $n * 31 }'


def workloads(bench: Bench) -> list[tuple[str, list[str], int]]:
    """Each with its target."""
    shutil.copy(sqlite_source(), bench.folder)
    subprocess.run(["gcc", "-E", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}", ROOT / "src/demangle/lean.c",
                    "-o", bench.folder / "source.i"], check=True)
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return [("tcc", ["tcc", "-c", "sqlite3.c", "-o", "tcc.o"], 10),
            ("python", ["python3", "-c", PYTHON], 10),
            ("perl", ["perl", "-e", PERL], 10),
            ("cc1", [cc1, "-quiet", "-O2", "source.i", "-o", "source.s"], 10),
            ("gzip", ["gzip", "-6", "-c", "sqlite3.c"], 8)]


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    ratios = []
    for name, command, target in workloads(bench):
        counted = ["./sear", "count", "--", *command]
        # The host's speed drifts, so they take turns. Looking seldom at callgrind's memory does not slow it.
        turns = [(bench.cost(command), bench.cost(counted), bench.cost([*CALLGRIND, *command], watch_seconds=0.1))
                 for _ in range(rounds)]
        alone, ours, theirs = (statistics.median(cost.cpu_seconds for cost in way) for way in zip(*turns))
        memory = bench.cost(counted, watch_seconds=0.002).megabytes
        their_memory = statistics.median(turn[2].megabytes for turn in turns)
        ratios.append(theirs / ours)
        yield Row("count", name, "CPU time", f"{ours:.2f} s ({alone:.2f} s alone)", f"callgrind {theirs:.1f} s",
                  f"{theirs / ours:.1f}x faster", f"{target}x", verdict(theirs >= target * ours), str(rounds))
        yield Row("count", name, "peak memory", f"{memory:.0f} MB", f"callgrind {their_memory:.0f} MB",
                  f"{memory / their_memory:.2f}x the size", "1x", verdict(memory <= their_memory), rounds_text(1, rounds))
    mean = statistics.geometric_mean(ratios)
    yield Row("count", "all five", "CPU time, geometric mean", "", "callgrind", f"{mean:.1f}x faster", f"toward {GOAL}x",
              verdict(mean >= GOAL), str(rounds))
