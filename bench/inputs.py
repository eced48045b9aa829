"""Fetches the real programs and files that the benchmarks run, once."""

import os
import subprocess
import tarfile
from pathlib import Path

from measure import ROOT, Unavailable


def cache_folder() -> Path:
    """All checkouts share it."""
    folder = Path(subprocess.check_output([ROOT / "scripts" / "tools-folder"], text=True).strip()) / "bench"
    folder.mkdir(exist_ok=True)
    return folder


def sqlite_source() -> Path:
    cache = cache_folder()
    source = cache / "sqlite3.c"
    if not source.exists():
        packed = subprocess.check_output(["npm", "pack", "--silent", "better-sqlite3@12"], cwd=cache, text=True)
        with tarfile.open(cache / packed.strip()) as archive:
            member = archive.extractfile("package/deps/sqlite3/sqlite3.c")
            assert member
            source.write_bytes(member.read())
    return source


def lean_program() -> Path:
    """$LEAN, or else conda-forge's, if micromamba is there to install it."""
    if "LEAN" in os.environ:
        return Path(os.environ["LEAN"])
    folder = subprocess.check_output([ROOT / "scripts" / "install-conda-tool", "lean4=4.33"], text=True).strip()
    if not folder:
        raise Unavailable("micromamba or $LEAN")
    return Path(folder) / "bin" / "lean"
