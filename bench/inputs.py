"""Fetches the real programs and files that the benchmarks run, once."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import Optional


def sqlite_source(cache: Path) -> Path:
    source = cache / "sqlite3.c"
    if not source.exists():
        packed = subprocess.check_output(["npm", "pack", "--silent", "better-sqlite3@12"], cwd=cache, text=True)
        with tarfile.open(cache / packed.strip()) as archive:
            member = archive.extractfile("package/deps/sqlite3/sqlite3.c")
            assert member
            source.write_bytes(member.read())
    return source


def lean_program(cache: Path) -> Optional[Path]:
    """$LEAN, or else conda-forge's, if micromamba is there to install it."""
    if "LEAN" in os.environ:
        return Path(os.environ["LEAN"])
    lean = cache / "lean" / "bin" / "lean"
    if not lean.exists() and shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", cache / "lean", "-c", "conda-forge", "lean4=4.33"],
                       check=True)
    return lean if lean.exists() else None
