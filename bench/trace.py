"""Traces calls beside uftrace, reads a trace of 100 million calls, and traces the heap of many threads."""

import shutil
import statistics
import subprocess
from typing import Iterator, NamedTuple

from inputs import cache_folder, sqlite_source
from measure import ROOT, Bench
from table import Row, rounds_text, verdict

UFTRACE_ROUNDS = 3  # it takes seconds for each
# With -Xclang, the driver does not link its own XRay runtime.
FLAGS: dict[str, list[str]] = {"sear": ["-Xclang", "-fxray-instrument", "-Xclang", "-fxray-instruction-threshold=1"],
                               "uftrace": ["-pg"], "plain": []}
# Without library calls and scheduler events, uftrace records what sear does.
UFTRACE = ["uftrace", "record", "--no-libcall", "--no-event"]
EXPORTS = "perfetto parquet firefox speedscope svg folded pprof callgrind html".split()
SQL = """
create table t(id integer primary key, name text, score real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
insert into t select i, 'name ' || (i * 7919 % 100003), i * 0.5 from n;
create index by_name on t(name);
select count(*), avg(b.score) from t a join t b on a.name = b.name group by a.id % 100;
"""


def build(bench: Bench, tracer: str) -> None:
    clang = ["clang", "-O2", "-g", *FLAGS[tracer]]
    sqlite = cache_folder() / f"sqlite3{''.join(clang[1:])}.o"
    if not sqlite.exists():
        subprocess.run([*clang, "-c", sqlite_source(), "-o", sqlite], check=True)
    libraries: dict[str, list[str]] = {"recursion": [], "database": [str(sqlite), "-lm"]}
    for name, more in libraries.items():
        subprocess.run([*clang, ROOT / "bench" / f"{name}.c", *more, "-o", bench.folder / f"{name}-{tracer}"], check=True)


def traced_calls(bench: Bench) -> int:
    report = bench.report()
    assert report["lost"] == 0
    return sum(row["calls"] or 0 for row in report["rows"])


class Contest(NamedTuple):
    job: str
    title: str
    ours: list[str]
    theirs: list[str]


def with_compiler_flags(title: str, name: str, argument: str) -> Contest:
    return Contest("trace", title, ["./sear", "trace", f"./{name}-sear", argument], [*UFTRACE, f"./{name}-uftrace", argument])


def compare(bench: Bench, contest: Contest, rounds: int) -> Iterator[Row]:
    data = bench.folder / "uftrace.data"
    ours, theirs = [], []
    for turn in range(rounds):
        (bench.folder / "profile.sear").unlink(missing_ok=True)
        ours.append(bench.cost(contest.ours).wall_seconds)
        if turn < UFTRACE_ROUNDS:
            theirs.append(bench.cost(contest.theirs).wall_seconds)
            their_size = sum(file.stat().st_size for file in data.glob("*.dat"))
            shutil.rmtree(data)
    calls = traced_calls(bench)
    our_seconds, their_seconds = statistics.median(ours), statistics.median(theirs)
    our_bytes, their_bytes = (bench.folder / "profile.sear").stat().st_size / calls, their_size / calls
    yield Row(contest.job, contest.title, "wall time", f"{our_seconds:.2f} s, {calls / 1e6:.0f} M calls",
              f"uftrace {their_seconds:.2f} s", f"{their_seconds / our_seconds:.1f}x faster", "4x",
              verdict(their_seconds >= 4 * our_seconds), rounds_text(rounds, len(theirs)))
    yield Row(contest.job, contest.title, "bytes for each call", f"{our_bytes:.2f}", f"uftrace {their_bytes:.0f}",
              f"{their_bytes / our_bytes:.0f}x smaller", "4 bytes", verdict(our_bytes <= 4), "1")


def export(bench: Bench, title: str, export_format: str, calls: int) -> Row:
    cost = bench.cost(["./sear", "export", "profile.sear", "-f", export_format, "-o", "out"])
    (bench.folder / "out").unlink()
    return Row("trace", title, f"{calls / 1e6:.0f} M calls to {export_format}",
               f"{cost.wall_seconds:.1f} s, {cost.megabytes:.0f} MB", "", "", "under 500 MB",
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
