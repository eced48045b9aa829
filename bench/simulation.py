"""Simulates caches and branches beside callgrind and cachegrind, and compares the misses with callgrind's."""

import json
import re
import shutil
import statistics
from typing import Iterator

from inputs import sqlite_source
from measure import Bench
from table import Row, verdict

OPTIONS = ["--cache-sim=yes", "--branch-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
# How many times less CPU time than each, in the geometric mean.
TARGETS = {"callgrind": 8, "cachegrind": 3}
MISSES = {"I1": ["I1mr"], "D1": ["D1mr", "D1mw"], "LL": ["ILmr", "DLmr", "DLmw"], "branch": ["Bcm", "Bim"]}
MOST_PERCENT = 2
SQL = """create table t(k integer primary key, v text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
insert into t select i * 7919 % 1000003, hex(i * i) from n;
create index by_v on t(v); select count(*) from t a join t b on a.v = b.v;"""


def workloads(bench: Bench) -> dict[str, list[str]]:
    shutil.copy(sqlite_source(), bench.folder)
    bench.compile("database", "-O2", "-l:libsqlite3.so.0")
    bench.compile("fixed_addresses", "-O2", "-D_GNU_SOURCE", "-fno-builtin", "-shared", "-fPIC")
    return {"tcc": ["tcc", "-c", "sqlite3.c", "-o", "tcc.o"], "SQLite": ["./database", SQL],
            "gzip": ["gzip", "-1", "-c", "sqlite3.c"]}


def compare_misses(bench: Bench, name: str, suffix: str = "") -> Iterator[Row]:
    ours = json.loads(bench.output(["./sear", "report", "head", "--format", "json"]))["metrics"]
    head = dict(re.findall(r"^(events|summary): (.*)", (bench.folder / "callgrind.out").read_text(), re.MULTILINE))
    theirs = dict(zip(head["events"].split(), map(int, head["summary"].split())))
    for kind, events in MISSES.items():
        own, other = (sum(totals[event] for event in events) for totals in (ours, theirs))
        percent = 100 * (own / other - 1)
        yield Row("simulation", name, f"{kind} misses{suffix}", f"{own:,}", f"callgrind {other:,}", f"{percent:+.1f}%",
                  f"{MOST_PERCENT}%", verdict(abs(percent) <= MOST_PERCENT), "1")


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    ratios: dict[str, list[float]] = {peer: [] for peer in TARGETS}
    for name, command in workloads(bench).items():
        ways = [["./sear", "count", "--cache-sim", "--branch-sim", "--"],
                *(["valgrind", "-q", f"--tool={peer}", f"--{peer}-out-file={peer}.out", *OPTIONS] for peer in TARGETS)]
        turns = [[bench.cost([*way, *command]).cpu_seconds for way in ways] for _ in range(rounds)]
        ours, *others = (statistics.median(seconds) for seconds in zip(*turns))
        for peer, theirs in zip(TARGETS, others):
            ratios[peer].append(theirs / ours)
            yield Row("simulation", name, f"CPU time beside {peer}", f"{ours:.2f} s", f"{peer} {theirs:.1f} s",
                      f"{theirs / ours:.1f}x faster", "", "", str(rounds))
        if name in ("tcc", "SQLite"):
            yield from compare_misses(bench, name)
            for way in ways[:2]:
                bench.cost([*way, "ld.so", "--preload", "./fixed_addresses", shutil.which(command[0]) or command[0], *command[1:]])
            yield from compare_misses(bench, name, " at fixed addresses")
    for peer, target in TARGETS.items():
        mean = statistics.geometric_mean(ratios[peer])
        yield Row("simulation", "all", f"CPU time beside {peer}, geometric mean", "", peer, f"{mean:.1f}x faster",
                  f"{target}x", verdict(mean >= target), str(rounds))
