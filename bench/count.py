"""Counts instructions beside callgrind: the whole command, with call graph and names."""

import shutil
import statistics
import subprocess
from pathlib import Path

from inputs import sqlite_source
from measure import Bench
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
MEGABYTE = 1e6
MAX_ROUNDS = 5  # callgrind takes many seconds for each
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
    shutil.copy(sqlite_source(ROOT / "build"), bench.folder)
    subprocess.run(["gcc", "-E", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}", ROOT / "src/demangle/lean.c", "-o", bench.folder / "source.i"], check=True)
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return [("tcc", ["tcc", "-c", "sqlite3.c", "-o", "tcc.o"], 10),
            ("python", ["python3", "-c", PYTHON], 10),
            ("perl", ["perl", "-e", PERL], 10),
            ("cc1", [cc1, "-quiet", "-O2", "source.i", "-o", "source.s"], 10),
            ("gzip", ["gzip", "-6", "-c", "sqlite3.c"], 8)]


def run(bench: Bench, rounds: int) -> None:
    shutil.copy(ROOT / "build" / "sear-translator", bench.folder)
    ratios = []
    for name, command, target in workloads(bench):
        ways = [command, ["./sear", "count", "--", *command], [*CALLGRIND, *command]]
        costs = [[bench.cost(way) for way in ways] for _ in range(min(rounds, MAX_ROUNDS))]
        native, ours, theirs = (statistics.median(seconds for seconds, _ in way) for way in zip(*costs))
        ratios.append(theirs / ours)
        row(name, f"CPU time ({native:.2f} s alone)", f"{ours:.2f} s ({theirs / ours:.1f}x)", f"{theirs:.1f} s",
            f"{target}x faster", verdict(theirs >= target * ours))
        memory, their_memory = (bench.peak_memory(way) / MEGABYTE for way in ways[1:])
        row(name, "peak memory", f"{memory:.0f} MB", f"{their_memory:.0f} MB", "no more", verdict(memory <= their_memory))
    mean = statistics.geometric_mean(ratios)
    row("all five", "geometric mean", f"{mean:.1f}x", "", f"toward {GOAL}x", verdict(mean >= GOAL))
