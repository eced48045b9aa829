"""A perf.data with DWARF stacks in sear and in `perf report`, and the samples that 64 busy threads lose."""

import ctypes
import json
import os
import statistics
import subprocess
from pathlib import Path

from measure import PERF_RECORD, Bench
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
RUNS = 3
PR_SET_CHILD_SUBREAPER = 36


def seconds_with_helpers(bench: Bench, command: str) -> float:
    """perf never waits for its addr2line processes, so their CPU time is collected here."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    seconds = bench.cost(command.split())[0]
    try:
        while True:
            usage = os.wait4(-1, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    except ChildProcessError:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        return seconds


def run(bench: Bench, rounds: int) -> None:
    runs = range(min(rounds, RUNS))
    # sear itself is the workload: it is optimized and has DWARF, so there are inline frames to find.
    subprocess.run([str(ROOT / "build" / "generate"), "1000000", bench.folder / "whole.sear"], check=True)
    # On a short run, most of sear's time goes into unpacking and reading DWARF, whatever the samples.
    for name, repeats in [("short", 1), ("long", 10)]:
        bench.cost([*PERF_RECORD, "sh", "-c", "./sear export whole.sear -o out.json.gz;" * repeats])
        ours = statistics.median(bench.cost(["./sear", "import", "perf.data"])[0] + bench.cost(["./sear", "report"])[0]
                                 for _ in runs)
        theirs = statistics.median(seconds_with_helpers(bench, "perf report -i perf.data --stdio --inline")
                                   for _ in runs)
        samples = json.loads(bench.output(["./sear", "report", "--format", "json", "--top", "1"]))["total"]
        row(f"{name} perf.data", f"import, report {samples} samples", f"{ours:.2f} s ({theirs / ours:.1f}x)",
            f"{theirs:.2f} s", "5x faster", verdict(theirs >= 5 * ours))

    subprocess.run(["gcc", "-O2", "-pthread", ROOT / "bench" / "threads.c", "-o", bench.folder / "threads"], check=True)
    lost = total = 0
    for _ in runs:
        bench.cost(["./sear", "record", "./threads"])
        report = json.loads(bench.output(["./sear", "report", "--format", "json", "--top", "1"]))
        lost, total = lost + report["lost"], total + report["total"]
    row("64 threads", "samples lost at 1 kHz", f"{lost} of {lost + total}", "", "none", verdict(not lost))
