"""Compares the CPU time of a roofline's two passes with that of the program built without sear."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

from measure import Bench
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
LOOPS = ROOT / "tests" / "programs" / "loops"
MAX_ROUNDS = 5
LIMITS = {"plugin": 1.5, "translator": 2.0}
SCALAR = ["-O2", "-fno-vectorize", "-fno-slp-vectorize"]
VECTOR = ["-O3", "-march=native", "-ffast-math"]
# The source, its flags and its arguments.
WORKLOADS: dict[str, tuple[str, list[str], list[str]]] = {
    "vector loops": ("kernels.c", VECTOR, ["4000"]),
    "scalar loops": ("kernels.c", SCALAR, ["1500"]),
    "matmul": ("timed_matmul.c", VECTOR, []),
    "small calls": ("flows.c", SCALAR, ["small-calls", "200000000"]),
}


def passes(bench: Bench, engine: str, command: list[str]) -> tuple[float, float]:
    """The program's CPU seconds in the timing pass, and all that the counting pass took."""
    bench.cost(["./sear", "roofline", "--engine", engine, "--", *command])
    report = json.loads(bench.output(["./sear", "report", "profile.sear", "--format", "json"]))
    return report["total"] / 1000, report["counting_seconds"]


def run(bench: Bench, rounds: int) -> None:
    for pattern in ("libsear-plugin-*.so", "sear-translator"):
        for file in (ROOT / "build").glob(pattern):
            shutil.copy(file, bench.folder)
    sear = bench.folder / "sear"
    clang = subprocess.check_output([sear, "cc", "-print-prog-name=clang"], text=True).strip()
    for name, (source, flags, arguments) in WORKLOADS.items():
        subprocess.run([clang, "-g", *flags, LOOPS / source, "-o", bench.folder / "translator"], check=True)
        subprocess.run([sear, "cc", "-g", *flags, LOOPS / source, "-o", bench.folder / "plugin"], check=True)
        timing: dict[str, list[float]] = {engine: [] for engine in LIMITS}
        counting: dict[str, list[float]] = {engine: [] for engine in LIMITS}
        for _ in range(min(rounds, MAX_ROUNDS)):
            native, _ = bench.cost(["./translator", *arguments])
            for engine in LIMITS:
                timed, counted = passes(bench, engine, [f"./{engine}", *arguments])
                timing[engine].append(timed / native)
                counting[engine].append(counted / native)
        row(name, "timing pass, plugin", f"{statistics.median(timing['plugin']):.2f}x", "", "", "")
        for engine, limit in LIMITS.items():
            ratio = statistics.median(counting[engine])
            row(name, f"counting, {engine}", f"{ratio:.2f}x", "", f"under {limit}x native", verdict(ratio < limit))
