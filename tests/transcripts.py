"""Keeps the output that the manual shows true.

A `console` block holds commands after `$ `, each with what it prints. A line of `...` stands for output that is left
out. A run never repeats exactly, so the output is checked in one of three ways:

- A view, such as `sear report`, is rendered from the recordings in tests/recordings/, and must be the same text.
- Each shown line of a command that runs a program or a server must appear in a live run, with its figures masked.
- Of a view that depends on the machine or the compiler, only the first two words must start a line of a live run.
"""

import re
import shutil
from dataclasses import dataclass

from harness import ROOT

RECORDINGS = ROOT / "tests" / "recordings"
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
GAP = "..."
COLUMNS = "100"


@dataclass
class Step:
    line: str
    shown: list[str] | None = None  # None for a command of an indented block, which shows no output

    @property
    def measures(self):
        return self.shown is not None and bool(re.search(r"\bsear (record|count|trace|stat|roofline|lake) ", self.line))

    @property
    def depends_on_machine(self):
        return bool(re.match(r"sear (annotate|doctor|roofs|list(?! tags))\b", self.line))

    @property
    def is_view(self):
        runs_sear = self.shown is not None and re.search(r"\bsear (?!open)", self.line)
        return bool(runs_sear) and not self.measures and not self.depends_on_machine


def steps_of(block):
    parts = [part.splitlines() for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    return [Step(lines[0], lines[1:]) for lines in parts]


def rewrite(path, steps):
    """Puts the output of these steps into the page that they came from."""
    remaining = (step for step in steps if step.shown is not None)

    def block(found):
        renewed = [next(remaining) for _ in steps_of(found[1])]
        return "```console\n" + "".join("\n".join([f"$ {step.line}", *step.shown]) + "\n" for step in renewed) + "```"

    path.write_text(BLOCK.sub(block, path.read_text()))


def excerpt(output, shown):
    """The part of the output that a page shows. A gap at the start stands for the head, which ends at the first empty
    line. Before a gap at the end, the page keeps its number of lines."""
    lines = [line.rstrip() for line in output.strip("\n").splitlines()]
    if shown[:1] == [GAP]:
        lines = [GAP, *lines[lines.index("") + 1:]]
    if shown[1:][-1:] == [GAP] and len(lines) >= len(shown):
        lines = [*lines[:len(shown) - 1], GAP]
    return lines


def shape(line):
    return re.sub(r"\d+([,.]\d+)*", "0", " ".join(line.split()))


def missing_lines(step, output):
    """What the page shows and a live run did not print."""
    shown = [line for line in step.shown or [] if line != GAP and not step.is_view]
    if step.depends_on_machine:
        return [line for line in shown[:1] if line.split()[:2] not in [other.split()[:2] for other in output.splitlines()]]
    return [line for line in shown if shape(line) not in map(shape, output.splitlines())]


def take_figures(step, output):
    """Gives the lines that a live run is checked against the figures of this run."""
    if step.depends_on_machine and step.shown is not None:
        step.shown = excerpt(re.sub(r"^sear: .*\n", "", output, flags=re.MULTILINE), step.shown)
    elif step.shown and not step.is_view:
        by_shape = {shape(line): line for line in output.splitlines()}
        step.shown = [by_shape.get(shape(line), line) for line in step.shown]


def folder_of(page):
    return RECORDINGS / page.removesuffix(".md")


def run_number(steps, step):
    """The recordings of a page's first run of a program are kept in its folder 1/, and so on."""
    return str([id(other) for other in steps if other.measures].index(id(step)) + 1)


def recordings_in(folder):
    """Each with the time when it was written."""
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.sear") if path.is_file()}


def copy_recordings(paths, source, target):
    copies = {path: target / path.relative_to(source) for path in paths}
    for path, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return copies.values()
