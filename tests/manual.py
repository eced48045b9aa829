"""Reads the manual: its pages, their commands and their links."""

import re
import shlex

from harness import ROOT
from transcripts import Step, steps_of

PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
BLOCKS = re.compile(FENCED.pattern + r"|(?<=\n\n)((?: {4}[^\n]*\n)+)", FENCED.flags)


def prose(page):
    return FENCED.sub("", PAGES[page].read_text())


def fenced(page, language):
    return [text for name, text in FENCED.findall(PAGES[page].read_text()) if name == language]


def spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def sear_lines(blocks):
    return [line.strip() for block in blocks for line in block.splitlines() if line.strip().startswith("sear ")]


def shell_lines(text):
    return [re.sub(r" +# .*", "", line).strip() for line in text.splitlines() if not line.strip().startswith("#")]


def steps(page):
    """The commands of its indented blocks, transcripts and CI jobs; or, on the page for other tools' users, sear's column."""
    if page == "switching.md":
        cells = re.findall(r"^\|.*? \| (`sear .*)\|$", prose(page), re.MULTILINE)
        return [Step(span) for cell in cells for span in spans(cell) if span.startswith("sear ")]
    found = []
    for language, fenced_text, indented in BLOCKS.findall(PAGES[page].read_text()):
        if language == "console":
            found += steps_of(fenced_text)
        else:
            found += map(Step, sear_lines([fenced_text]) if language == "yaml" else shell_lines(indented))
    return found


def examples():
    """The examples in the help of each command."""
    found = re.findall(r"^Usage: sear (\w+).*?^Examples?:\n((?:  [^\n]*\n)+)", PAGES["commands.md"].read_text(),
                       re.MULTILINE | re.DOTALL)
    return {f"{name} --help": [*map(Step, shell_lines(block))] for name, block in found}


def sear_calls(line):
    """The words after each `sear` that starts a command of this shell line."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    parts = [[]]
    for word in lexer:
        if not word.strip(lexer.punctuation_chars):
            parts.append([])
        elif parts[-1] or not re.match(r"sudo$|[A-Z_]+=", word):
            parts[-1].append(word)
    return [part[1:] for part in parts if part[:1] == ["sear"]]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each as a path and an anchor."""
    targets = [target.partition("#") for target in re.findall(r"\]\(([^):]*)\)", prose(page))]
    return [((PAGES[page].parent / (name or page)).resolve(), anchor) for name, _, anchor in targets]
