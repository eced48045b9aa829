"""Writes the commands in docs/commands.md from sear's own help: make_reference.py [SEAR [PAGE]]."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MARKER = "<!-- scripts/make_reference.py writes the rest of this page -->\n"
SHARED_FROM = 5  # a flag that so many commands have in the same words is explained once
FLAG = re.compile(r"(?:-\w, )?(--[\w-]+)(?: [A-Z][A-Z=,\[\]]*(?= ))?")


class Flag(NamedTuple):
    name: str
    label: str
    meaning: str


class Command(NamedTuple):
    name: str
    summary: str
    text: str
    flags: list[Flag]


def help_of(sear: str, *words: str) -> str:
    return subprocess.check_output([sear, *words, "--help"], encoding="utf-8", env={"COLUMNS": "80"})


def entries(text: str, heading: str) -> list[str]:
    """The entries of one list of the help, each on one line."""
    lines = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    return [entry.strip() for entry in re.sub(r"\n {8,}", " ", lines).splitlines()]


def read_flag(entry: str) -> Flag:
    found = FLAG.match(entry)
    assert found, entry
    return Flag(found[1], found[0], entry[found.end():].strip())


def read_command(sear: str, entry: str) -> Command:
    name, summary = entry.split(maxsplit=1)
    text = help_of(sear, name)
    flags = [flag for flag in map(read_flag, entries(text, "Flags")) if flag.name != "--help"]
    return Command(name, summary, text[text.index("Usage:"):text.index("\nFlags:\n")].strip(), flags)


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    lines = "".join(f"| {first} | " + second.replace("|", r"\|").replace("$", r"\$") + " |\n" for first, second in rows)
    return f"| {heading} | Meaning |\n|---|---|\n{lines}"


def flag_table(flags: list[Flag]) -> str:
    return table("Flag", [(f"`{flag.label}`", flag.meaning) for flag in flags])


def section(command: Command, shared: list[Flag]) -> list[str]:
    parts = [f"## {command.name}\n", f"```text\n{command.text}\n```\n"]
    if own := [flag for flag in command.flags if flag not in shared]:
        parts.append(flag_table(own))
    if others := [f"`{flag.name}`" for flag in command.flags if flag in shared]:
        parts.append(f"[Shared flags](#shared-flags): {', '.join(others)}.\n")
    return parts


def reference(sear: str) -> str:
    commands = [read_command(sear, entry) for entry in entries(help_of(sear), "Commands")]
    assert commands, "sear --help lists no commands"
    uses = Counter(flag for command in commands for flag in command.flags if flag.name != "--output")
    commonest = {flag.name: flag for flag, count in reversed(uses.most_common()) if count >= SHARED_FROM}
    shared = [flag for flag in uses if commonest.get(flag.name) == flag]
    overview = table("Command", [(f"[`{command.name}`](#{command.name})", command.summary) for command in commands])
    sections = [part for command in commands for part in section(command, shared)]
    return "\n".join(["", "## All commands\n", overview, "## Shared flags\n", flag_table(shared), *sections])


def main(sear: str = str(ROOT / "build" / "sear"), page: str = str(ROOT / "docs" / "commands.md")) -> None:
    head = Path(page).read_text(encoding="utf-8").partition(MARKER)[0]
    Path(page).write_text(head + MARKER + reference(sear), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
