"""Counts instructions beside callgrind: the whole command, with call graph and names."""

import shutil
import statistics
import subprocess
from typing import Iterator

from inputs import lean_program, sqlite_source
from measure import ROOT, Bench
from table import Row, rounds_text, verdict

# How many times less CPU time than callgrind: in each workload, and in their geometric mean.
LEAST_TARGET, MEAN_TARGET = 12, 18
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]
PYTHON = """
def score(n): return n * n % 7
table = {}
for n in range(1000000): table[n % 1000] = score(n) + len(str(n))
"""
PERL = 'my %seen; for my $n (1 .. 1000000) { $seen{"k" . $n % 5003} += length sprintf "%x", $n * 31 }'
# xxHash's portable code, which is all in its header.
XXHASH = ["-DXXH_STATIC_LINKING_ONLY", "-DXXH_IMPLEMENTATION", "-DXXH_VECTOR=0", "-DXXH_NO_INLINE_HINTS=1"]


def workloads(bench: Bench) -> dict[str, list[str]]:
    shutil.copy(sqlite_source(), bench.folder)
    shutil.copy(ROOT / "bench" / "Small.lean", bench.folder)
    (bench.folder / "source.c").write_text("#include <xxhash.h>\n")
    subprocess.run(["gcc", "-E", *XXHASH, "source.c", "-o", "source.i"], cwd=bench.folder, check=True)
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    bench.compile("tiny_library", "-O2", "-g", "-shared", "-fPIC")
    bench.compile("tiny_calls", "-O2", "-g", str(bench.folder / "tiny_library"))
    return {"tcc": ["tcc", "-c", "sqlite3.c", "-o", "tcc.o"],
            "python": ["python3", "-c", PYTHON],
            "perl": ["perl", "-e", PERL],
            "cc1": [cc1, "-quiet", "-O2", "source.i", "-o", "source.s"],
            "gzip": ["gzip", "-6", "-c", "sqlite3.c"],
            # In one process, as callgrind follows no child.
            "clang": ["clang", "-fintegrated-cc1", "-O2", *XXHASH, "-c", "source.c", "-o", "clang.o"],
            "lean": [str(lean_program()), "Small.lean"],
            "tiny calls": ["./tiny_calls"]}


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    ratios = []
    for name, command in workloads(bench).items():
        counted = ["./sear", "count", "--", *command]
        bench.cost(counted)  # it fills the caches of names
        memory = bench.cost(counted, watch_seconds=0.002).megabytes
        # The host's speed drifts, so they take turns. Looking seldom at callgrind's memory does not slow it.
        turns = [(bench.cost(command), bench.cost(counted), bench.cost([*CALLGRIND, *command], watch_seconds=0.1))
                 for _ in range(rounds)]
        alone, ours, theirs = (statistics.median(cost.cpu_seconds for cost in way) for way in zip(*turns))
        their_memory = statistics.median(turn[2].megabytes for turn in turns)
        ratios.append(theirs / ours)
        yield Row("count", name, "CPU time", f"{ours:.2f} s ({alone:.2f} s alone)", f"callgrind {theirs:.1f} s",
                  f"{theirs / ours:.1f}x faster", f"{LEAST_TARGET}x", verdict(theirs >= LEAST_TARGET * ours),
                  str(rounds))
        yield Row("count", name, "peak memory", f"{memory:.0f} MB", f"callgrind {their_memory:.0f} MB",
                  f"{memory / their_memory:.2f}x the size", "1x", verdict(memory <= their_memory), rounds_text(1, rounds))
    mean = statistics.geometric_mean(ratios)
    yield Row("count", "all", "CPU time, geometric mean", "", "callgrind", f"{mean:.1f}x faster", f"{MEAN_TARGET}x",
              verdict(mean >= MEAN_TARGET), str(rounds))
