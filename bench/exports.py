"""Exports a million samples in each format, and a tenth as many."""

from typing import Iterator

from measure import Bench, Cost
from table import Row, verdict

FORMATS = ["firefox", "perfetto", "pprof", "speedscope", "callgrind", "svg", "parquet", "folded"]
SAMPLES = 1_000_000


def export_cost(bench: Bench, recording: str, export: str) -> Cost:
    output = "out.gz" if export == "firefox" else "out"
    cost = bench.cost(["./sear", "export", recording, "-f", export, "-o", output])
    (bench.folder / output).unlink()  # or the next export would pay for removing it
    return cost


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    recordings = [bench.generated(SAMPLES // 10), bench.generated(SAMPLES)]
    for export in FORMATS:
        tenth, whole = (sorted(export_cost(bench, name, export) for _ in range(rounds))[rounds // 2]
                        for name in recordings)
        growth = whole.cpu_seconds / tenth.cpu_seconds
        yield Row("export", export, "CPU time, memory", f"{whole.cpu_seconds:.2f} s, {whole.megabytes:.0f} MB",
                  "a tenth as many", f"{growth:.1f}x the time", "2 s, 300 MB, 15x",
                  verdict(whole.cpu_seconds < 2 and whole.megabytes < 300 and growth < 15), str(rounds))
