"""The commands and their flags, as the help gives them."""

import functools
import re
import subprocess
from dataclasses import dataclass


@dataclass
class Flag:
    letter: str
    name: str
    value: str

    @property
    def spellings(self):
        return [word for word in (self.letter, self.name) if word]


@dataclass
class Command:
    text: str
    flags: list[Flag]


@functools.cache
def command_table(program):
    def help_of(*words):
        return subprocess.check_output([program, *words, "--help"], encoding="utf-8")

    table = {}
    for name in re.findall(r"^  (\w+)", help_of().split("Commands:\n")[1].split("\n\n")[0], re.M):
        text = help_of(name)
        rows = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+) ?([A-Z][A-Z=\[\],]*(?!\S))?", text.split("\nFlags:\n")[1], re.M)
        table[name] = Command(text, [Flag(*row) for row in rows])
    return table
