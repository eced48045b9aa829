"""Traces calls beside uftrace, and reads a trace of 100 million calls."""

import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from inputs import sqlite_source
from measure import Bench
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
MAX_ROUNDS = 5  # uftrace takes seconds for each
FLAGS = {"sear": ["-fxray-instrument", "-fxray-instruction-threshold=1", "-fnoxray-link-deps"], "uftrace": ["-pg"]}
# Without library calls and scheduler events, uftrace records what sear does.
UFTRACE = ["uftrace", "record", "--no-libcall", "--no-event"]
SQL = """
create table t(id integer primary key, name text, score real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
insert into t select i, 'name ' || (i * 7919 % 100003), i * 0.5 from n;
create index by_name on t(name);
select count(*), avg(b.score) from t a join t b on a.name = b.name group by a.id % 100;
"""


def build(bench: Bench, tracer: str) -> None:
    clang = ["clang", "-O2", "-g", *FLAGS[tracer]]
    sqlite = ROOT / "build" / f"sqlite3-{tracer}.o"
    if not sqlite.exists():
        subprocess.run([*clang, "-c", sqlite_source(ROOT / "build"), "-o", sqlite], check=True)
    libraries: dict[str, list[str]] = {"recursion": [], "database": [str(sqlite), "-lm"]}
    for name, more in libraries.items():
        subprocess.run([*clang, ROOT / "bench" / f"{name}.c", *more, "-o", bench.folder / f"{name}-{tracer}"], check=True)


def timed(bench: Bench, words: list[str]) -> tuple[float, int]:
    """Wall seconds and peak bytes."""
    start = time.monotonic()
    _, peak_bytes = bench.cost(words)
    return time.monotonic() - start, peak_bytes


def traced_calls(bench: Bench) -> int:
    report = json.loads(bench.output(["./sear", "report", "profile.sear", "--format", "json"]))
    assert report["lost"] == 0
    return sum(row["calls"] for row in report["rows"])


def compare(bench: Bench, title: str, name: str, argument: str, rounds: int) -> None:
    data = bench.folder / "uftrace.data"
    ours, theirs = [], []
    for _ in range(rounds):
        shutil.rmtree(data, ignore_errors=True)
        (bench.folder / "profile.sear").unlink(missing_ok=True)
        ours.append(timed(bench, ["./sear", "trace", f"./{name}-sear", argument])[0])
        theirs.append(timed(bench, [*UFTRACE, f"./{name}-uftrace", argument])[0])
    calls = traced_calls(bench)
    our_seconds, their_seconds = statistics.median(ours), statistics.median(theirs)
    our_bytes = (bench.folder / "profile.sear").stat().st_size / calls
    their_bytes = sum(file.stat().st_size for file in data.glob("*.dat")) / calls
    shutil.rmtree(data)
    row(title, f"Trace {calls / 1e6:.0f} million calls", f"{our_seconds:.2f} s ({their_seconds / our_seconds:.1f}x)",
        f"uftrace {their_seconds:.2f} s", "4x faster", verdict(their_seconds >= 4 * our_seconds))
    row(title, "Bytes for each call", f"{our_bytes:.2f}", f"uftrace {their_bytes:.0f}", "at most 4", verdict(our_bytes <= 4))


def read_large(bench: Bench, title: str, workload: list[str], rounds: int) -> None:
    bench.cost(["./sear", "trace", *workload])
    calls = traced_calls(bench)
    runs = [timed(bench, ["./sear", "report", "profile.sear"]) for _ in range(rounds)]
    rate = calls / statistics.median(seconds for seconds, _ in runs) / 1e6
    peak = max(peak_bytes for _, peak_bytes in runs) / 1e6
    row(title, f"Report {calls / 1e6:.0f} million calls", f"{rate:.0f} M/s, {peak:.0f} MB", "", "50 M/s, 500 MB",
        verdict(rate >= 50 and peak < 500))


def export_large(bench: Bench, title: str) -> None:
    for name in ["out.pftrace", "out.parquet", "out.json", "out.speedscope.json", "out.svg"]:
        seconds, peak_bytes = timed(bench, ["./sear", "export", "profile.sear", "-o", name])
        (bench.folder / name).unlink()
        row(title, f"Export {name}", f"{seconds:.1f} s, {peak_bytes / 1e6:.0f} MB", "", "under 500 MB", verdict(peak_bytes < 500e6))


def run(bench: Bench, rounds: int) -> None:
    rounds = min(rounds, MAX_ROUNDS)
    shutil.copy(ROOT / "build" / "libsear-tracer.so", bench.folder)
    for tracer in FLAGS:
        build(bench, tracer)
    compare(bench, "recursion", "recursion", "33", rounds)
    compare(bench, "SQLite", "database", SQL, rounds)
    read_large(bench, "recursion", ["./recursion-sear", "38"], rounds)
    read_large(bench, "SQLite", ["./database-sear", (SQL + "drop table t;") * 7], rounds)
    export_large(bench, "SQLite")
