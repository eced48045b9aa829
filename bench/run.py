"""Measures sear beside its peers, and prints one table of figures and targets. See docs/benchmarks.md."""

import argparse
import os
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Optional

import count
import counters
import exports
import flight
import growth
import guests
import heap
import imports
import record
import roofline
import roofs
import simulation
import trace
import unmodified
import views
from measure import ROOT, Bench, Unavailable
from publish import publish
from table import Row, markdown


class Part(NamedTuple):
    job: str
    run: Callable[[Bench, int], Iterator[Row]]
    rounds: int
    workload: str = ""  # tells the parts of one job apart

    def owns(self, row: Row) -> bool:
        return row.job == self.job and self.workload in row.workload


PARTS = {
    "clang": Part("record", record.clang, 15, "clang"),
    "lean": Part("record", record.lean, 15, "lean"),
    "stack": Part("record", record.stack, 5, "stack"),
    "threads": Part("record", record.threads, 3, "threads"),
    "count": Part("count", count.run, 3),
    "aarch64": Part("emulated", guests.aarch64, 1, "aarch64"),
    "riscv64": Part("emulated", guests.riscv64, 1, "riscv64"),
    "simulation": Part("simulation", simulation.run, 1),
    "trace": Part("trace", trace.run, 5),
    "heap": Part("heap", heap.run, 3),
    "unmodified": Part("unmodified", unmodified.run, 5),
    "flight": Part("flight", flight.run, 5),
    "stat": Part("stat", counters.run, 101),
    "roofline": Part("roofline", roofline.run, 3),
    "roofs": Part("roofs", roofs.run, 3),
    "import": Part("import", imports.run, 3),
    "export": Part("export", exports.run, 3),
    "growth": Part("growth", growth.run, 1),
    "views": Part("view", views.run, 3),
}


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run_part(name: str, bench: Bench, rounds: Optional[int], rows: list[Row]) -> bool:
    """Adds to `rows` as it goes, so that they survive a failure. Returns whether it ran to its end."""
    part = PARTS[name]
    start = time.monotonic()
    progress(f"{name}:")
    try:
        for row in part.run(bench, rounds or part.rounds):
            rows.append(row)
            progress("  " + "; ".join(cell for cell in row[1:-1] if cell))
        return True
    except Unavailable as lack:
        rows.append(Row(part.job, part.workload, f"needs {lack}", result="not run"))
    except (Exception, KeyboardInterrupt) as error:
        rows.append(Row(part.job, part.workload, "the rest of this part", result="failed"))
        if isinstance(error, KeyboardInterrupt):
            raise
        traceback.print_exc()
    finally:
        progress(f"{name} took {time.monotonic() - start:.0f} s")
    return False


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART",
                        help=f"of: {' '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, help="instead of each part's own number")
    parser.add_argument("--write", action="store_true",
                        help="put the rows of each part that ends into docs/benchmarks.md and the README")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder that holds sear")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    os.umask(0o022)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows: list[Row] = []
    try:
        with tempfile.TemporaryDirectory(prefix="sear-bench-") as folder:
            bench = Bench(options.build.resolve(), Path(folder))
            for name in options.only:
                first = len(rows)
                if run_part(name, bench, options.rounds, rows) and options.write:
                    publish(ROOT, PARTS[name].owns, rows[first:])
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        print(markdown(rows), end="")
    return int(any(row.result == "failed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
