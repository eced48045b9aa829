"""The time that `sear stat` takes around a program that does nothing, beside `perf stat`."""

import statistics
import time

from measure import Bench
from table import row, verdict


def seconds(bench: Bench, counter: str) -> float:
    start = time.monotonic()
    bench.cost([counter, "stat", "--", "true"])
    return time.monotonic() - start


def run(bench: Bench, rounds: int) -> None:
    pairs = [(seconds(bench, "./sear"), seconds(bench, "perf")) for _ in range(5 * rounds)]
    ours, theirs = (statistics.median(times) for times in zip(*pairs))
    row("stat true", "whole command", f"{ours * 1000:.1f} ms", f"{theirs * 1000:.1f} ms", "no slower",
        verdict(ours <= theirs))
