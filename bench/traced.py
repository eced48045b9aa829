"""What the parts that trace calls share: their programs, and the comparison with uftrace."""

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
