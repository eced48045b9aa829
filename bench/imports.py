"""A perf.data with DWARF stacks in sear and in `perf report`."""

import ctypes
import os
import statistics
from typing import Iterator

from measure import PERF_RECORD, Bench
from table import Row, verdict

PR_SET_CHILD_SUBREAPER = 36


def seconds_with_helpers(bench: Bench, command: str) -> float:
    """perf never waits for its addr2line processes, so their CPU time is collected here."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    seconds = bench.cost(command.split()).cpu_seconds
    try:
        while True:
            usage = os.wait4(-1, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    except ChildProcessError:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        return seconds


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    # sear itself is the workload: it is optimized and has DWARF, so there are inline frames to find.
    export = f"./sear export {bench.generated(1_000_000)} -o out.json.gz;"
    # On a short run, most of sear's time goes into unpacking and reading DWARF, whatever the samples.
    for repeats in [10, 1]:
        bench.cost([*PERF_RECORD, "sh", "-c", export * repeats])
        ours = statistics.median(bench.cost(["./sear", "import", "perf.data"]).cpu_seconds +
                                 bench.cost(["./sear", "report"]).cpu_seconds for _ in range(rounds))
        theirs = statistics.median(seconds_with_helpers(bench, "perf report -i perf.data --stdio --inline")
                                   for _ in range(rounds))
        yield Row("import", f"{bench.report('--top', '1')['total']:,} samples", "CPU time to a report", f"{ours:.2f} s",
                  f"perf {theirs:.2f} s", f"{theirs / ours:.1f}x faster", "5x", verdict(theirs >= 5 * ours), str(rounds))
