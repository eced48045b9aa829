"""Checks that each folder of src/ includes only from the rows below its own in docs/architecture.md."""

import re
import sys
from pathlib import Path
from typing import Optional


def read_rows(architecture: str) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, cell in re.findall(r"^\| (\d+) \|([^|]*)\|", architecture, re.MULTILINE):
        rows.update({folder: int(row) for folder in re.findall(r"`(?:src|runtime)/([\w/]+)/`", cell)})
    return rows


def folder_of(path: str, rows: dict[str, int]) -> Optional[str]:
    folder = path.rpartition("/")[0]
    return folder if folder in rows else None


def find_faults(root: Path) -> list[str]:
    rows = read_rows((root / "docs" / "architecture.md").read_text())
    faults: list[str] = []
    for source in sorted((root / "src").rglob("*.[ch]")):
        path = source.relative_to(root / "src").as_posix()
        own = folder_of(path, rows)
        if own is None:
            faults.append(f"src/{path}: its folder is not in docs/architecture.md")
            continue
        for included in re.findall(r'^\s*#\s*include\s+"([^"]+)"', source.read_text(), re.MULTILINE):
            other = folder_of(included, rows)
            if other is None or (other != own and rows[other] <= rows[own]):
                faults.append(f"src/{path}: {own} may not include {included}")
    return faults


if __name__ == "__main__":
    found = find_faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent)
    sys.exit("\n".join(found) if found else 0)
