"""Imports a folder of perf.data files, and compares each with its known number of samples.

Usage: check_perf_files.py FOLDER [SEAR]

FOLDER/SOURCES.tsv has a line of titles, and then a line for each file: its name in the first
column, and its number of samples at the end of the last.
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def imported_total(sear: str, file: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        recording = f"{scratch}/imported.sear"
        done = subprocess.run([sear, "import", file, "-o", recording], capture_output=True, text=True)
        if done.returncode == 0:
            done = subprocess.run([sear, "total", recording], capture_output=True, text=True)
    return (done.stderr if done.returncode else done.stdout).strip()


def main() -> int:
    if len(sys.argv) not in (2, 3):
        print(__doc__, file=sys.stderr)
        return 2
    folder = Path(sys.argv[1])
    sear = sys.argv[2] if len(sys.argv) == 3 else str(Path(__file__).parent.parent / "build" / "sear")
    lines = (folder / "SOURCES.tsv").read_text(encoding="utf-8-sig").splitlines()
    rows = [line.split("\t") for line in lines[1:] if line.strip()]
    wrong = 0
    for row in rows:
        expected, found = row[-1].split()[-1], imported_total(sear, folder / row[0])
        wrong += found != expected
        print(f"{'ok' if found == expected else 'WRONG':5}  {row[0]}: {found} of {expected}")
    return 1 if wrong or not rows else 0


if __name__ == "__main__":
    sys.exit(main())
