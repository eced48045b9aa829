"""Samples programs beside `perf record --call-graph dwarf`."""

import math
import shutil
import statistics
import time
from dataclasses import dataclass
from typing import Callable, Iterator, Sequence

from inputs import lean_program, sqlite_source
from measure import MEGABYTE, PERF_RECORD, ROOT, Bench
from table import Row, rounds_text, verdict

# The table that `sear report` prints: self and total cost, and no call graph.
PERF_REPORT = "perf report -i perf.data --stdio --no-inline -g none".split()
POINTS_OVER_PERF = 2
PERF_REPORTS = 3  # one can take ten seconds
# In some runs perf drops the C library's outermost frames, which is not held against it.
ROOT_FUNCTIONS = {"_start", "_dl_start_user", "__libc_start_call_main", "start_thread", "clone", "clone3", "__clone3"}


@dataclass
class Run:
    program_seconds: float
    seconds_to_report: float
    recorder_megabytes: float
    file_megabytes: float = 0
    whole_share: float = 0


def timed(bench: Bench, recorder: list[str], workload: list[str], reporter: list[str]) -> Run:
    cost = bench.cost([*recorder, "./timed", "times", *workload])
    if reporter:
        bench.output(reporter)
    reported = time.monotonic()
    start, end = map(float, (bench.folder / "times").read_text().split())
    return Run(end - start, reported - end, cost.megabytes)


def under_sear(bench: Bench, workload: list[str], wrapper: Sequence[str] = ()) -> Run:
    run = timed(bench, [*wrapper, "./sear", "record", "--"], workload, ["./sear", "report"])
    report = bench.report("--top", "1")
    run.whole_share = report["stacks"]["complete"] / (report["total"] + report["lost"])
    run.file_megabytes = (bench.folder / "profile.sear").stat().st_size / MEGABYTE
    return run


def under_perf(bench: Bench, workload: list[str], with_report: bool) -> Run:
    (bench.folder / "perf.data").unlink(missing_ok=True)
    run = timed(bench, PERF_RECORD, workload, PERF_REPORT if with_report else [])
    run.file_megabytes = (bench.folder / "perf.data").stat().st_size / MEGABYTE
    return run


def perf_whole_share(bench: Bench) -> float:
    """Of perf's latest recording, with its limit on depth lifted."""
    text = bench.output("perf script -i perf.data --no-inline --max-stack 100000 -F tid,ip,sym".split())
    roots = [stack.split()[-1] for stack in text.split("\n\n") if stack.strip()]
    return sum(root.removeprefix("__GI_") in ROOT_FUNCTIONS for root in roots) / len(roots)


def median(runs: list[Run], figure: Callable[[Run], float]) -> float:
    return statistics.median(map(figure, runs))


def slow_down(runs: list[Run], alone: list[Run]) -> tuple[float, float]:
    """In percent: the median over rounds, and its standard error, which two rounds cannot bound."""
    percents = [100 * (run.program_seconds / base.program_seconds - 1) for run, base in zip(runs, alone)]
    middle = statistics.median(percents)
    deviation = 1.48 * statistics.median(abs(percent - middle) for percent in percents)
    return middle, 1.25 * deviation / math.sqrt(len(percents)) if len(percents) > 2 else math.inf


def slow_down_row(name: str, alone: list[Run], ours: list[Run], theirs: list[Run], limit: float) -> Row:
    (slow, error), (perf_slow, perf_error) = slow_down(ours, alone), slow_down(theirs, alone)
    excess = slow - (limit or perf_slow + POINTS_OVER_PERF)
    noise = 2 * (error if limit else slow_down(ours, theirs)[1])
    seconds = median(alone, lambda run: run.program_seconds)
    return Row("record", name, "slow-down", f"{slow:.1f}% ± {error:.1f} of {seconds:.1f} s",
               f"perf {perf_slow:.1f}% ± {perf_error:.1f}", f"{slow - perf_slow:+.1f} points",
               f"under {limit:.0f}%" if limit else f"+{POINTS_OVER_PERF} points",
               verdict(excess <= 0) if abs(excess) > noise else "in noise", str(len(ours)))


def cost_rows(name: str, ours: list[Run], theirs: list[Run]) -> Iterator[Row]:
    rounds, reported = str(len(ours)), theirs[:PERF_REPORTS]
    wait, perf_wait = (1000 * median(runs, lambda run: run.seconds_to_report) for runs in (ours, reported))
    yield Row("record", name, "from exit to report", f"{wait:.0f} ms", f"perf {perf_wait:.0f} ms",
              f"{perf_wait / wait:.1f}x sooner", "5x", verdict(perf_wait >= 5 * wait),
              rounds_text(len(ours), len(reported)))
    size, perf_size = (median(runs, lambda run: run.file_megabytes) for runs in (ours, theirs))
    yield Row("record", name, "file size", f"{size:.3f} MB", f"perf {perf_size:.1f} MB",
              f"{perf_size / size:.0f}x smaller", "50x", verdict(perf_size >= 50 * size), rounds)
    memory, perf_memory = (max(run.recorder_megabytes for run in runs) for runs in (ours, theirs))
    yield Row("record", name, "recorder's memory", f"{memory:.0f} MB", f"perf {perf_memory:.0f} MB",
              f"{memory / perf_memory:.2f}x the size", "under 150 MB", verdict(memory < 150), rounds)


def compare(bench: Bench, name: str, workload: list[str], rounds: int, real: bool, limit: float = 0,
            report_limit_ms: int = 0) -> Iterator[Row]:
    """The slow-down's target is `limit` percent, or else a few points above perf's."""
    alone: list[Run] = []
    ours: list[Run] = []
    theirs: list[Run] = []
    without_perf: list[Run] = []
    ways: list[Callable[[], None]] = [
        lambda: alone.append(timed(bench, [], workload, [])),
        lambda: ours.append(under_sear(bench, workload)),
        lambda: without_perf.append(under_sear(bench, workload, ["./refuse", "perf_event_open"])),
        lambda: theirs.append(under_perf(bench, workload, real and len(theirs) < PERF_REPORTS))]
    bench.compile("timed", "-O2")
    bench.compile("../tests/programs/refuse", "-D_GNU_SOURCE")
    bench.cost(workload)
    for turn in range(rounds):
        # The order rotates, so that a machine that drifts favours no one.
        for way in ways[turn % len(ways):] + ways[:turn % len(ways)]:
            way()
    whole = median(ours, lambda run: run.whole_share)
    yield Row("record", name, "whole stacks", f"{whole:.1%}", f"perf {perf_whole_share(bench):.1%}", "", "99%",
              verdict(whole >= 0.99), rounds_text(rounds, 1))
    yield slow_down_row(name, alone, ours, theirs, limit)
    whole = median(without_perf, lambda run: run.whole_share)
    yield Row("record", name, "no perf events: whole", f"{whole:.1%}", "", "", "99%", verdict(whole >= 0.99), str(rounds))
    slow, error = slow_down(without_perf, alone)
    yield Row("record", name, "no perf events: slow-down", f"{slow:.1f}% ± {error:.1f}", "", "", "", "", str(rounds))
    if real:
        yield from cost_rows(name, ours, theirs)
    if report_limit_ms:
        wait = 1000 * median(ours, lambda run: run.seconds_to_report)
        yield Row("record", name, "to report, names cached", f"{wait:.0f} ms", "", "", f"under {report_limit_ms} ms",
                  verdict(wait < report_limit_ms), str(rounds))


def growth(bench: Bench, name: str, once: list[str], ten_times: list[str]) -> Row:
    short, long = (under_sear(bench, workload).recorder_megabytes for workload in (once, ten_times))
    return Row("record", name, "memory, ten times as long", f"{long:.0f} MB", f"once {short:.0f} MB",
               f"{long / short:.2f}x the size", "1.05x", verdict(long <= 1.05 * short), "1")


def repeated(workload: list[str], times: int) -> list[str]:
    return ["sh", "-c", f'for i in $(seq {times}); do "$@" || exit; done', "sh", *workload]


def clang(bench: Bench, rounds: int) -> Iterator[Row]:
    shutil.copy(sqlite_source(), bench.folder)
    workload = ["clang", "-O0", "-g", "-c", "sqlite3.c", "-o", "sqlite3.o"]
    yield from compare(bench, "clang", workload, rounds, real=True)
    yield growth(bench, "clang", repeated(workload, 1), repeated(workload, 10))


def lean(bench: Bench, rounds: int) -> Iterator[Row]:
    shutil.copy(ROOT / "bench" / "Check.lean", bench.folder)
    workload = [str(lean_program()), "Check.lean"]
    bench.cost(["./sear", "record", "--", *workload])  # which caches the toolchain's names
    yield from compare(bench, "lean", workload, rounds, real=True, limit=15, report_limit_ms=500)
    under_sear(bench, workload)
    rows = [row for row in bench.report("--by", "declaration")["rows"] if row["name"] not in ("[start-up]", "[imports]")]
    share = sum(row["self"] for row in rows if row["module"] == "[lean declarations]")
    share /= sum(row["self"] for row in rows)
    yield Row("record", "lean", "has a declaration", f"{share:.1%}", "", "", "90%", verdict(share >= 0.9), "1")


def stack(bench: Bench, rounds: int) -> Iterator[Row]:
    bench.compile("stack", "-O2")
    yield from compare(bench, "4 KB stack", ["./stack", "4", "800"], rounds, real=False)
    yield from compare(bench, "400 KB stack", ["./stack", "400", "800"], rounds, real=False, limit=25)
    yield growth(bench, "400 KB stack", ["./stack", "400", "800"], ["./stack", "400", "8000"])


def threads(bench: Bench, rounds: int) -> Iterator[Row]:
    bench.compile("threads", "-O2", "-pthread")
    lost = overflowed = kept = early = 0
    for _ in range(rounds):
        bench.cost(["./sear", "record", "./threads", "200"])
        report = bench.report("--top", "0")
        lost, overflowed, kept = lost + report["lost"], overflowed + report["run"]["overflowed"], kept + report["total"]
        early += sum(row["total"] for row in report["rows"] if row["name"] == "early")
    yield Row("record", "200 threads", "samples lost", f"{lost:,} of {kept:,}", "", "", "none", verdict(not lost), str(rounds))
    yield Row("record", "200 threads", "dropped, and weighted for", f"{overflowed:,} of {kept:,}", "", "", "", "", str(rounds))
    yield Row("record", "200 threads", "a true share of 34%", f"{early / kept:.1%}", "", "", "within 1 point",
              verdict(abs(early / kept - 0.34) <= 0.01), str(rounds))
