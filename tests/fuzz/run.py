"""Runs the fuzz targets: each a fixed number of times from a fixed seed, or for some seconds.

Usage: run.py FUZZER SEAR [--seconds N] [TARGET...]
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from seeds import seeds_of

RUNS = {"recording": 300, "trace": 150, "perf": 1000, "callgrind": 1000, "folded": 1000, "pprof": 1000, "firefox": 500,
        "perf_script": 1000, "chrome": 1000, "gperftools": 1000, "go_table": 3000, "code": 1000,
        "expression": 10000, "dwarf": 1000, "sleds": 3000, "demangle": 5000, "filter": 5000, "ilean": 5000,
        "outline": 5000, "packed_heap": 3000, "packed_stacks": 3000}
# What the program compares includes addresses, and so would make two runs differ.
REPEATABLE = ["-seed=1", "-use_cmp=0", "-use_memmem=0", "-reload=0", "-timeout=0"]


def fuzz(fuzzer: Path, sear: Path, target: str, seconds: int) -> bool:
    corpus = fuzzer.parent / ("corpus" if seconds else "seeded") / target
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds_of(target, sear)):
        (corpus / f"seed-{number}").write_bytes(seed)
    extent = [f"-max_total_time={seconds}", "-timeout=30", "-entropic_scale_per_exec_time=1"] if seconds else \
        [f"-runs={RUNS[target]}", *REPEATABLE]
    done = subprocess.run([fuzzer, f"--target={target}", *extent, "-max_len=32768" if target == "trace" else "-max_len=0",
                           f"-artifact_prefix={corpus}-", corpus],
                          stderr=subprocess.PIPE, text=True, errors="replace")
    ending = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stderr)
    if done.returncode or not ending:
        print(done.stderr[-8000:], f"{target}: failed", sep="\n")
        return False
    print(f"{target}: {ending[1]} runs reached {ending[2]} edges", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("fuzzer", type=Path)
    parser.add_argument("sear", type=Path)
    parser.add_argument("--seconds", type=int, default=0)
    parser.add_argument("targets", nargs="*", default=list(RUNS))
    arguments = parser.parse_intermixed_args()
    if not arguments.seconds:
        # With one CPU sear starts no threads, whose order would vary.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    results = [fuzz(arguments.fuzzer, arguments.sear, target, arguments.seconds) for target in arguments.targets]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
