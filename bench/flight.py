"""The flight recorder beside two bare reads of the clock, and on a server with one slow request."""

import platform
import subprocess
from typing import Iterator

from measure import MEGABYTE, ROOT, Bench
from table import Row, verdict
from traced import FLAGS, SQL, build, traced_calls

REQUESTS = 10_000_000
CALLS_FOR_EACH = 3


def least_cpu(bench: Bench, words: list[str], rounds: int) -> float:
    return min(bench.cost(words).cpu_seconds for _ in range(rounds))


def cost_row(workload: str, added: float, clock: float, calls: int, rounds: int) -> Row:
    return Row("flight", workload, "CPU time added to a call", f"{added / calls * 1e9:.1f} ns",
               f"two clock reads {clock / calls * 1e9:.1f} ns", f"{added / clock:.2f}x", "1.25x",
               verdict(added <= 1.25 * clock), str(rounds))


def cost_of_call(bench: Bench, engine: str, program: str, rounds: int) -> Row:
    """A run without requests tells what starting and saving cost."""
    calls = REQUESTS * CALLS_FOR_EACH
    recorder = ["./sear", "trace", "--engine", engine, "--last", "10000", program]
    traced, idle, native, clock = (least_cpu(bench, words, rounds) for words in (
        [*recorder, str(REQUESTS), "-1"], [*recorder, "10000", "-1"], [program, str(REQUESTS), "-1"],
        [program, "clock", str(calls)]))
    return cost_row(f"requests, {engine}", traced - idle - native, clock, calls, rounds)


def slow_request(bench: Bench, engine: str, program: str) -> Row:
    bench.cost(["./sear", "trace", "--engine", engine, "--last", "10000", "--trigger", "handle", "--slower-than", "40ms",
                program, "1000000", "777777"])
    stalls = sum(row["calls"] for row in bench.report()["rows"] if row["name"] == "stall")
    size = (bench.folder / "profile.sear").stat().st_size / MEGABYTE
    return Row("flight", f"requests, {engine}", "one slow in a million", f"{stalls} found, {size:.2f} MB", "", "",
               "1, under 1 MB", verdict(stalls == 1 and size < 1), "1")


def cost_in_sqlite(bench: Bench, rounds: int) -> Row:
    build(bench, "sear")
    bench.cost(["./sear", "trace", "./database-sear", SQL])
    calls = traced_calls(bench)
    recorder = ["./sear", "trace", "--last", "10000", "./database-sear"]
    traced, idle, native, clock = (least_cpu(bench, words, rounds) for words in (
        [*recorder, SQL], [*recorder, "select 1"], ["./database-sear", SQL], ["./requests", "clock", str(calls)]))
    return cost_row("SQLite, sleds", traced - idle - native, clock, calls, rounds)


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    bench.compile("requests", "-O2", "-g")
    subprocess.run(["clang", "-O2", "-g", *FLAGS["sear"], ROOT / "bench" / "requests.c", "-o",
                    bench.folder / "requests-sleds"], check=True)
    programs = {"sleds": "./requests-sleds", **({"translator": "./requests"} if platform.machine() == "x86_64" else {})}
    for engine, program in programs.items():
        yield cost_of_call(bench, engine, program, rounds)
        yield slow_request(bench, engine, program)
    yield cost_in_sqlite(bench, rounds)
