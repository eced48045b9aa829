"""Reads the manual: its pages, their commands and their links."""

import re
import shlex

from harness import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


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


def commands(page):
    """The lines of its indented blocks and CI jobs; or, on the page for other tools' users, sear's column."""
    text = prose(page)
    if page == "switching.md":
        cells = re.findall(r"^\|.*? \| (`sear .*)\|$", text, re.MULTILINE)
        return [span for cell in cells for span in spans(cell) if span.startswith("sear ")]
    blocks = re.findall(r"\n\n((?: {4}.*\n)+)", text)
    return shell_lines("".join(blocks)) + sear_lines(fenced(page, "yaml"))


def examples():
    """The examples in the help of each command."""
    found = re.findall(r"^Usage: sear (\w+).*?^Examples?:\n((?:  [^\n]*\n)+)", PAGES["commands.md"].read_text(),
                       re.MULTILINE | re.DOTALL)
    return {f"{name} --help": shell_lines(block) for name, block in found}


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
