"""Writes rows into docs/benchmarks.md, and the headline ones from there into the README."""

from pathlib import Path
from typing import Callable

from table import Row, markdown, replaced, rows_in, with_table

HEADLINE_COLUMNS = Row._fields.index("ratio") + 1
HEADLINES = [
    ("record", "clang", "whole stacks"),
    ("record", "clang", "from exit to report"),
    ("record", "clang", "file size"),
    ("record", "clang", "slow-down"),
    ("record", "lean", "slow-down"),
    ("count", "all", "CPU time, geometric mean"),
    ("trace", "SQLite", "wall time"),
    ("trace", "SQLite", "bytes for each call"),
]


def headline_table(rows: list[Row]) -> str:
    by_name = {(row.job, row.workload, row.figure): row for row in rows}
    return markdown([by_name[name] for name in HEADLINES], HEADLINE_COLUMNS)


def publish(root: Path, is_old: Callable[[Row], bool], new: list[Row]) -> None:
    page, readme = root / "docs" / "benchmarks.md", root / "README.md"
    rows = replaced(rows_in(page.read_text()), is_old, new)
    page.write_text(with_table(page.read_text(), markdown(rows)))
    readme.write_text(with_table(readme.read_text(), headline_table(rows)))
