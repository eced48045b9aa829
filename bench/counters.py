"""The time that `sear stat` takes around a program that does nothing, beside `perf stat`."""

import statistics
from typing import Iterator

from measure import Bench
from table import Row, verdict


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    pairs = [[bench.cost([counter, "stat", "--", "true"]).wall_seconds for counter in ("./sear", "perf")]
             for _ in range(rounds)]
    ours, theirs = (1000 * statistics.median(times) for times in zip(*pairs))
    yield Row("stat", "true", "wall time", f"{ours:.1f} ms", f"perf {theirs:.1f} ms", f"{theirs / ours:.1f}x faster",
              "1x", verdict(ours <= theirs), str(rounds))
