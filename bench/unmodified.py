"""Traces binaries that were not built for it, beside uftrace's patching, and checks the times against samples."""

from collections import Counter
from typing import Iterator

from measure import Bench, require_x86_64
from table import Row, verdict
from traced import SQL, UFTRACE, Contest, build, compare

TRACE = ["./sear", "trace", "--engine", "translator"]
SHORTEST_NS = 10_000
LONG_SQL = (SQL + "drop table t;") * 5


def shares(costs: dict[str, int]) -> dict[str, float]:
    total = sum(costs.values())
    return {name: 100 * cost / total for name, cost in costs.items()}


def sampled_shares(bench: Bench, kept: set[str]) -> dict[str, float]:
    """A trace gives the time of a function that it leaves out to the nearest caller that it keeps."""
    bench.cost(["./sear", "record", "--rate", "4k", "./database-plain", LONG_SQL])
    costs: Counter[str] = Counter()
    for line in bench.output(["./sear", "export", "profile.sear", "-f", "folded", "--no-inline"]).splitlines():
        stack, cost = line.rsplit(" ", 1)
        costs[next((name for name in reversed(stack.split(";")) if name in kept), "")] += int(cost)
    return shares(costs)


def agreement(bench: Bench) -> Row:
    bench.cost([*TRACE, "./database-plain", SQL])
    kept = {row["name"] for row in bench.report()["rows"] if (row["mean"] or 0) >= SHORTEST_NS}
    (bench.folder / "kept").write_text("\n".join(kept))
    bench.cost([*TRACE, "-f", "kept", "./database-plain", LONG_SQL])
    traced = shares({row["name"]: row["self"] for row in bench.report()["rows"]})
    sampled = sampled_shares(bench, set(traced))
    gap = max(abs(traced.get(name, 0) - sampled.get(name, 0)) for name in {*traced, *sampled})
    return Row("unmodified", "SQLite", "self time of functions over 10 µs", f"{len(traced)} functions",
               "sampled natively", f"{gap:.1f} points apart", "5 points", verdict(gap <= 5), "1")


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    require_x86_64()
    build(bench, "plain")
    for title, name, argument in [("recursion", "recursion", "33"), ("SQLite", "database", SQL)]:
        command = [f"./{name}-plain", argument]
        yield from compare(bench, Contest("unmodified", title, [*TRACE, *command], [*UFTRACE, "-P", ".", *command]), rounds)
    yield agreement(bench)
