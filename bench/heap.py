"""Traces the allocations of Python and of clang beside heaptrack."""

import shutil
import statistics
from typing import Iterator

from inputs import sqlite_source
from measure import Bench, Unavailable
from table import Row, verdict

SCRIPT = """
import ast, json, re
source = open(re.__file__).read() + open(ast.__file__).read()
for turn in range(12):
    tree = ast.parse(source)
    json.loads(json.dumps([ast.dump(node) for node in tree.body]))
    re.findall(r"[a-z_]+", ast.unparse(tree))
"""


def compare(bench: Bench, title: str, workload: list[str], rounds: int) -> Iterator[Row]:
    """CPU time includes all that runs until the file is complete, with its names."""
    commands = [workload, ["./sear", "trace", "--allocs", "--", *workload], ["heaptrack", "-o", "theirs", *workload]]
    runs = [[bench.cost(command).cpu_seconds for command in commands] for _ in range(rounds)]
    native, ours, theirs = (statistics.median(seconds) for seconds in zip(*runs))
    count = bench.report()["run"]["allocations"]
    ratio = (theirs - native) / max(ours - native, 1e-3)
    yield Row("heap", title, "added CPU time", f"{ours - native:.2f} s, {count / 1e6:.1f} M allocations",
              f"heaptrack {theirs - native:.2f} s", f"{ratio:.1f}x less", "3x", verdict(ratio >= 3), str(rounds))
    [their_file] = bench.folder.glob("theirs.*")
    our_bytes, their_bytes = ((file.stat().st_size / count) for file in [bench.folder / "profile.sear", their_file])
    yield Row("heap", title, "bytes for each allocation", f"{our_bytes:.2f}", f"heaptrack {their_bytes:.2f}",
              f"{our_bytes / their_bytes:.1f}x as large", "1 byte", verdict(our_bytes <= 1), "1")


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    if not shutil.which("heaptrack"):
        raise Unavailable("heaptrack")
    shutil.copy(sqlite_source(), bench.folder)
    bench.options["env"]["PYTHONMALLOC"] = "malloc"
    try:
        yield from compare(bench, "Python", ["/usr/bin/python3", "-c", SCRIPT], rounds)
    finally:
        del bench.options["env"]["PYTHONMALLOC"]
    yield from compare(bench, "clang", ["clang", "-O0", "-g", "-c", "sqlite3.c", "-o", "sqlite3.o"], rounds)
