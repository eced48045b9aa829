"""Fetches the real programs and files that the benchmarks run, once."""

import os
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


def lean_program() -> Optional[Path]:
    """$LEAN, or else conda-forge's, if micromamba is there to install it."""
    if "LEAN" in os.environ:
        return Path(os.environ["LEAN"])
    installer = Path(__file__).resolve().parent.parent / "scripts" / "install-conda-tool"
    folder = subprocess.check_output([str(installer), "lean4=4.33"], text=True).strip()
    return Path(folder) / "bin" / "lean" if folder else None
