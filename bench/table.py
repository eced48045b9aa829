"""The table that the benchmarks print."""


def row(workload: str, figure: str, ours: str, theirs: str, target: str, verdict: str) -> None:
    print(f"| {workload:12} | {figure:24} | {ours:20} | {theirs:14} | {target:18} | {verdict:8} |", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
