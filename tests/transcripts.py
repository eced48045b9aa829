"""Keeps the output that the manual shows true.

A `console` block holds commands after `$ `, each with what it prints. A line of `...` stands for output that is left
out. A run never repeats exactly, so the output is checked in one of three ways:

- A view, such as `sear report`, is rendered from the recordings in tests/recordings/, and must be the same text.
- Each shown line of a command that runs a program or a server must appear in a live run, with its figures masked.
- Of each shown line of a view that depends on the machine or the compiler, the part that does not must appear in a
  live run. A sentence that only some machines get may be in sear's source instead.
"""

import functools
import re
import shutil
import struct
from dataclasses import dataclass

import zstandard
from format_writer import framed, varint
from harness import ROOT

RECORDINGS = ROOT / "tests" / "recordings"
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
GAP = "..."
COLUMNS = "100"
# What stands for the folder and the host of a run, on the pages and in their recordings.
FOLDER, HOST = "/tmp/example", "example"


@dataclass
class Step:
    line: str
    shown: list[str] | None = None  # None for a command of an indented block, which shows no output

    @property
    def measures(self):
        return self.shown is not None and bool(re.search(r"\bsear (record|count|trace|stat|roofline|lake) ", self.line))

    @property
    def depends_on_machine(self):
        return bool(re.match(r"sear (annotate|doctor|roofs)\b", self.line))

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


def annotate_parts(line):
    source, _, assembly = line.partition("│")
    if costly := re.fullmatch(r" *<?[\d.]+% +[\d,]* +(\d+) +(\S.{,11}).*", source):
        # How much of a source line fits depends on the width of the figures.
        return f"{costly[1]} {costly[2].strip()}", ""
    if re.fullmatch(r" *[\d,]* +[0-9a-f]+ [a-z].*", assembly):
        return "an instruction", ""
    # The head may wrap elsewhere, and another compiler may need other lines around the costly ones.
    is_optional = re.fullmatch(r" {9}[a-z].*| +\d+ .*", source)
    return "" if is_optional else " ".join(shape(line).split()[:8]), ""


def doctor_parts(line):
    row = re.fullmatch(r"(?:yes|NO) +(.+?)  +(.+)", line)
    return row.groups() if row else ("", line.strip().removeprefix("$ ").rstrip("0123456789"))


def roofs_parts(line):
    if row := re.fullmatch(r"(\w+)(?:, \S+| \(.+\))?(?: +[\d.]+\*?)+ +(\S+)", line):
        # Which vectors and caches there are depends on the CPU, and a full machine has no roof for memory.
        return f"{shape(row[1].replace('memory', 'L1'))} {row[2]}", ""
    if line.startswith("Roof"):
        return shape(re.sub(r"\d+ threads", "", line)), ""
    return "", line.strip()


# Each splits a line into the part that every machine prints, and a sentence that only some do.
PARTS = {"annotate": annotate_parts, "doctor": doctor_parts, "roofs": roofs_parts}


@functools.cache
def sears_source():
    """With the parts of each string joined."""
    return re.sub(r'"\s+"', "", "".join(path.read_text() for path in (ROOT / "src").rglob("*.c")))


def missing_lines(step, output):
    """What the page shows and a live run did not print."""
    shown = [line for line in step.shown or [] if line != GAP and not step.is_view]
    if step.depends_on_machine:
        parts = PARTS[step.line.split()[1]]
        printed = {"", *(parts(line)[0] for line in output.splitlines())}
        return [line for line in shown if parts(line)[0] not in printed or parts(line)[1] not in output + sears_source()]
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


def chunks_of(path):
    data, offset = path.read_bytes(), 12
    while offset < len(data):
        tag, stored, size = struct.unpack_from("<4sII", data, offset + 8)
        offset += 20 + stored
        yield tag.decode(), zstandard.decompress(data[offset - stored:offset], size) if size else b""


def strings_of(payload):
    offset = 0
    while offset < len(payload):
        size = shift = 0
        for byte in payload[offset:offset + 5]:
            size, shift, offset = size | (byte & 127) << shift, shift + 7, offset + 1
            if byte < 128:
                break
        yield payload[offset:offset + size]
        offset += size


def make_anonymous(path, folder, host):
    """Takes the folder of the run and the name of the machine out of a recording."""
    def renamed(text):
        text = HOST.encode() if text == host.encode() else text.replace(bytes(folder), FOLDER.encode())
        return varint(len(text)) + text

    [version] = struct.unpack_from("<I", path.read_bytes(), 8)
    path.write_bytes(framed([(tag, b"".join(map(renamed, strings_of(payload))) if tag == "STRS" else payload)
                             for tag, payload in chunks_of(path)], version))
