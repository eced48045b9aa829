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
        alone, ours = (statistics.median(bench.cost(way).cpu_seconds for _ in range(rounds))
                       for way in (command, counted))
        memory = bench.cost(counted, watch_seconds=0.002).megabytes
        # callgrind is slow and steady, so one run gives both figures. Looking seldom does not slow it.
        theirs, _, their_memory = bench.cost([*CALLGRIND, *command], watch_seconds=0.1)
        ratios.append(theirs / ours)
        yield Row("count", name, "CPU time", f"{ours:.2f} s ({alone:.2f} s alone)", f"callgrind {theirs:.1f} s",
                  f"{theirs / ours:.1f}x faster", f"{target}x", verdict(theirs >= target * ours), rounds_text(rounds, 1))
        yield Row("count", name, "peak memory", f"{memory:.0f} MB", f"callgrind {their_memory:.0f} MB",
                  f"{memory / their_memory:.2f}x the size", "1x", verdict(memory <= their_memory), "1")
    mean = statistics.geometric_mean(ratios)
    yield Row("count", "all five", "CPU time, geometric mean", "", "callgrind", f"{mean:.1f}x faster", f"toward {GOAL}x",
              verdict(mean >= GOAL), rounds_text(rounds, 1))
