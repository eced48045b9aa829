"""The one table of the benchmarks: its rows, and their Markdown."""

from typing import Callable, NamedTuple

BEGIN, END = "<!-- written by make bench -->", "<!-- end of make bench -->"


class Row(NamedTuple):
    job: str
    workload: str
    figure: str
    sear: str = ""
    peer: str = ""
    ratio: str = ""
    target: str = ""
    result: str = ""
    rounds: str = ""


HEADER = Row("Job", "Workload", "Figure", "sear", "Peer", "Ratio", "Target", "Result", "Rounds")


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def rounds_text(ours: int, theirs: int) -> str:
    return str(ours) if ours == theirs else f"{ours}, peer {theirs}"


def markdown(rows: list[Row], columns: int = len(HEADER)) -> str:
    lines = [row[:columns] for row in [HEADER, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def split_page(page: str) -> tuple[str, str, str]:
    before, _, rest = page.partition(BEGIN + "\n")
    table, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"the page lacks the lines {BEGIN} and {END}")
    return before, table, after


def rows_in(page: str) -> list[Row]:
    lines = split_page(page)[1].strip().splitlines()[2:]
    return [Row(*(cell.strip() for cell in line.split("|")[1:-1])) for line in lines]


def with_table(page: str, table: str) -> str:
    before, _, after = split_page(page)
    return f"{before}{BEGIN}\n\n{table}\n{END}{after}"


def replaced(rows: list[Row], is_old: Callable[[Row], bool], new: list[Row]) -> list[Row]:
    """The new rows stand where the first old one stood, or else at the end."""
    first = next((place for place, row in enumerate(rows) if is_old(row)), len(rows))
    return [*rows[:first], *new, *(row for row in rows[first:] if not is_old(row))]
