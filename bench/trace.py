"""Traces calls beside uftrace, reads a trace of 100 million calls, and traces the heap of many threads."""

import statistics
from typing import Iterator

from measure import Bench
from table import Row, verdict
from traced import SQL, UFTRACE, Contest, build, compare, traced_calls

EXPORTS = "perfetto parquet firefox speedscope svg folded pprof callgrind html".split()


def with_compiler_flags(title: str, name: str, argument: str) -> Contest:
    return Contest("trace", title, ["./sear", "trace", f"./{name}-sear", argument], [*UFTRACE, f"./{name}-uftrace", argument])


def export(bench: Bench, title: str, export_format: str, calls: int) -> Row:
    cost = bench.cost(["./sear", "export", "profile.sear", "-f", export_format, "-o", "out"])
    (bench.folder / "out").unlink()
    return Row("trace", title, f"{calls / 1e6:.0f} M calls to {export_format}",
               f"{cost.wall_seconds:.2f} s, {cost.megabytes:.0f} MB", "", "", "under 500 MB",
               verdict(cost.megabytes < 500), "1")


def read_large(bench: Bench, title: str, workload: list[str], rounds: int, formats: list[str]) -> Iterator[Row]:
    bench.cost(["./sear", "trace", *workload])
    calls = traced_calls(bench)
    runs = [bench.cost(["./sear", "report", "profile.sear"]) for _ in range(rounds)]
    rate = calls / statistics.median(cost.wall_seconds for cost in runs) / 1e6
    peak = max(cost.megabytes for cost in runs)
    yield Row("trace", title, f"report of {calls / 1e6:.0f} M calls", f"{rate:.0f} M/s, {peak:.0f} MB", "", "",
              "50 M/s, 500 MB", verdict(rate >= 50 and peak < 500), str(rounds))
    yield from (export(bench, title, name, calls) for name in formats)


def crowd(bench: Bench, rounds: int) -> Row:
    bench.compile("crowd", "-O2", "-g", "-pthread", "-D_GNU_SOURCE")
    runs = [[bench.cost(["./sear", "trace", "--allocs", "./crowd", str(count)]).wall_seconds for count in (200, 2000)]
            for _ in range(rounds)]
    few, many = (statistics.median(seconds) for seconds in zip(*runs))
    return Row("trace", "crowd", "--allocs, 2,000 threads", f"{many:.2f} s", f"200 threads {few:.2f} s",
               f"{many / few:.1f}x as long", "12x", verdict(many <= 12 * few), str(rounds))


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    yield crowd(bench, rounds)
    for tracer in ("sear", "uftrace"):
        build(bench, tracer)
    yield from compare(bench, with_compiler_flags("recursion", "recursion", "33"), rounds)
    yield from read_large(bench, "recursion", ["./recursion-sear", "38"], rounds, [])
    yield from compare(bench, with_compiler_flags("SQLite", "database", SQL), rounds)
    yield from read_large(bench, "SQLite", ["./database-sear", (SQL + "drop table t;") * 7], rounds, EXPORTS)
