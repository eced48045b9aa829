"""Checks that each folder of src/ and runtime/ includes only from the rows below its own in docs/architecture.md."""

import re
import sys
from pathlib import Path

# Where the compiler looks for a quoted name, after the including file's own folder.
INCLUDE_FOLDERS = {"src": ["src", "runtime"], "runtime": ["runtime/translator", "runtime", "include"]}
# Headers that the build writes, or that users get.
OUTSIDE_THE_ROWS = {"commit.h", "sear.h"}


def read_rows(architecture: str) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, cell in re.findall(r"^\| (\d+) \|([^|]*)\|", architecture, re.MULTILINE):
        rows.update({folder: int(row) for folder in re.findall(r"`((?:src|runtime)/[\w/]+)/`", cell)})
    return rows


def may_include(own: str, other: str, rows: dict[str, int]) -> bool:
    # sear and the code inside the measured program share only the layout of their memory.
    crosses = own.split("/")[0] != other.split("/")[0]
    return other == own or (rows.get(other, 0) > rows[own] and (not crosses or other == "runtime/wire"))


def faults_of(root: Path, source: Path, rows: dict[str, int]) -> list[str]:
    path = source.relative_to(root)
    own = path.parent.as_posix()
    if own not in rows:
        return [f"{path}: its folder is not in docs/architecture.md"]
    folders = [source.parent, *(root / folder for folder in INCLUDE_FOLDERS[path.parts[0]])]
    faults: list[str] = []
    for included in re.findall(r'^\s*#\s*include\s+"([^"]+)"', source.read_text(), re.MULTILINE):
        found = [(folder / included).resolve() for folder in folders if (folder / included).exists()]
        if included not in OUTSIDE_THE_ROWS and not (
                found and may_include(own, found[0].parent.relative_to(root).as_posix(), rows)):
            faults.append(f"{path}: {own} may not include {included}")
    return faults


def find_faults(root: Path) -> list[str]:
    rows = read_rows((root / "docs" / "architecture.md").read_text())
    sources = sorted(source for top in INCLUDE_FOLDERS for source in (root / top).rglob("*.[chS]"))
    return [fault for source in sources for fault in faults_of(root, source, rows)]


if __name__ == "__main__":
    problems = find_faults((Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve())
    sys.exit("\n".join(problems) if problems else 0)
