"""Compares the CPU time of a roofline's two passes with that of the program built without sear."""

import statistics
import subprocess
from typing import Iterator

from measure import ROOT, Bench, require_x86_64
from table import Row, verdict

LOOPS = ROOT / "tests" / "programs" / "loops"
LIMITS = {"plugin": 1.5, "translator": 2.0}
MODEL_LIMIT = 8.0
SCALAR = ["-O2", "-fno-vectorize", "-fno-slp-vectorize"]
VECTOR = ["-O3", "-march=native", "-ffast-math"]
# The source, its flags and its arguments.
WORKLOADS: dict[str, tuple[str, list[str], list[str]]] = {
    "vector loops": ("kernels.c", VECTOR, ["4000"]),
    "scalar loops": ("kernels.c", SCALAR, ["1500"]),
    "matmul": ("timed_matmul.c", VECTOR, []),
    "small calls": ("flows.c", SCALAR, ["small-calls", "200000000"]),
    "small calls by pointer": ("flows.c", SCALAR, ["pointer-calls", "200000000"]),
    "branchy calls": ("../leaf_calls.c", SCALAR, ["200000000", "0"]),
    "framed calls": ("../leaf_calls.c", SCALAR, ["0", "100000000"]),
}


def passes(bench: Bench, engine: str, command: list[str], *flags: str) -> tuple[float, float]:
    """The program's CPU seconds in the timing pass, and all that the counting pass took."""
    bench.cost(["./sear", "roofline", "--engine", engine, *flags, "--", *command])
    report = bench.report()
    return report["total"] / 1000, report["counting_seconds"]


def compare(bench: Bench, name: str, commands: dict[str, list[str]], rounds: int,
            limits: dict[str, float] = LIMITS) -> Iterator[Row]:
    """`commands` has one for each engine. The translator's is the plain program."""
    plain = []
    runs: dict[str, list[tuple[float, float]]] = {engine: [] for engine in commands}
    modelled: dict[str, list[float]] = {engine: [] for engine in commands}
    for _ in range(rounds):
        plain.append(bench.cost(commands["translator"]).cpu_seconds)
        for engine, command in commands.items():
            runs[engine].append(passes(bench, engine, command, "--no-cache-sim"))
            modelled[engine].append(passes(bench, engine, command)[1])

    def row(figure: str, seconds: tuple[float, ...], limit: float) -> Row:
        ratio = statistics.median(ours / theirs for ours, theirs in zip(seconds, plain))
        return Row("roofline", name, figure, f"{statistics.median(seconds):.2f} s",
                   f"plain {statistics.median(plain):.2f} s", f"{ratio:.2f}x the time",
                   f"{limit:g}x" if limit else "", verdict(ratio < limit) if limit else "", str(rounds))

    for engine in commands:
        timing, counting = zip(*runs[engine])
        if engine == "plugin":
            yield row("timing, plugin", timing, 0)
        yield row(f"counting, {engine}", counting, limits[engine])
        yield row(f"counting with the cache model, {engine}", tuple(modelled[engine]), MODEL_LIMIT)


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    require_x86_64()
    sear = bench.folder / "sear"
    clang = subprocess.check_output([sear, "cc", "-print-prog-name=clang"], text=True).strip()
    for name, (source, flags, arguments) in WORKLOADS.items():
        subprocess.run([clang, "-g", *flags, LOOPS / source, "-o", bench.folder / "translator"], check=True)
        subprocess.run([sear, "cc", "-g", *flags, LOOPS / source, "-o", bench.folder / "plugin"], check=True)
        yield from compare(bench, name, {engine: [f"./{engine}", *arguments] for engine in LIMITS}, rounds)
    bench.compile("dgemm", "-O3", "-g", "-l:libopenblas.so.0")
    yield from compare(bench, "OpenBLAS", {"translator": ["env", "OPENBLAS_NUM_THREADS=1", "./dgemm", "2000", "5"]}, rounds)
    bench.compile("triad", "-O3", "-g", "-march=native")
    yield from compare(bench, "triad in L1", {"translator": ["./triad"]}, rounds)
    bench.compile("exponentials", "-O2", "-g", "-lm")
    yield from compare(bench, "calls of exp", {"translator": ["./exponentials"]}, rounds, {"translator": 3.0})
