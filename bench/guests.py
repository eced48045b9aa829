"""Counts on AArch64 and RISC-V, in emulated machines. Their speed means nothing, so the figures are instructions."""

import re
import subprocess
from typing import Iterator

from count import CALLGRIND, PERL, PYTHON
from measure import ROOT, Bench
from table import Row, verdict

FIGURE = "emulated instructions"
# At most this many times the program's own instructions, and at least that many times fewer than callgrind's.
OWN_TARGET, CALLGRIND_TARGET = 3, 10
# By the package that has them.
WORKLOADS = {"perl": ["perl", "-e", PERL],
             "python3": ["python3", "-c", PYTHON.replace("1000000", "500000")],
             "xz": ["xz", "-6", "-c", "xxhash.h", "xxhash.h"]}
# Under emulation, callgrind takes minutes for a workload.
WITH_CALLGRIND = ["xz"]
INPUT = "/usr/include/xxhash.h"


def billions(target: str, packages: str, command: list[str]) -> float:
    done = subprocess.run([ROOT / "scripts" / "in-guest", target, INPUT, "--icount", "--with", packages,
                           "--build", ROOT / "build" / target, "--", *command],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return int(re.findall(r"in-guest: ([\d,]+) instructions", done.stderr)[-1].replace(",", "")) / 1e9


def rows_of(target: str) -> Iterator[Row]:
    subprocess.run(["make", "-C", ROOT, f"cross-{target}"], stdout=subprocess.DEVNULL, check=True)
    for name, command in WORKLOADS.items():
        alone = billions(target, name, command)
        ours = billions(target, name, ["sear", "count", "--engine", "translator", "--", *command])
        yield Row("emulated", f"{target} {name}", FIGURE, f"{ours:.2f} billion", f"alone {alone:.2f} billion",
                  f"{ours / alone:.2f}x as many", f"under {OWN_TARGET}x", verdict(ours <= OWN_TARGET * alone), "1")
        if target == "aarch64" and name in WITH_CALLGRIND:
            theirs = billions(target, f"{name},valgrind", [*CALLGRIND, *command])
            yield Row("emulated", f"{target} {name}", FIGURE, f"{ours:.2f} billion", f"callgrind {theirs:.1f} billion",
                      f"{theirs / ours:.1f}x fewer", f"{CALLGRIND_TARGET}x", verdict(theirs >= CALLGRIND_TARGET * ours), "1")


def aarch64(bench: Bench, rounds: int) -> Iterator[Row]:
    return rows_of("aarch64")


def riscv64(bench: Bench, rounds: int) -> Iterator[Row]:
    return rows_of("riscv64")
