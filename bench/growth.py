"""How the readers' time grows with a profile ten times as large, in each way that a profile can be large."""

import json
import random
from collections.abc import Callable, Iterator

from measure import Bench
from table import Row, verdict

SIZE = 10_000
# Sorting and caches add a little to ten times. A command this quick is mostly its own start.
LINEAR, LEAST_SECONDS = 20, 0.01
EXPORTS = "folded speedscope firefox perfetto pprof html svg parquet sqlite callgrind".split()
COMMANDS = ["report input", "report in.sear --tree", "report in.sear --callers f1", "report in.sear --callers f1 --tree",
            "report in.sear --by thread -n 0", "report in.sear --by line --fold -f json", "annotate f1 in.sear",
            "diff in.sear in.sear", "diff in.sear in.sear -f html -o out", "merge in.sear in.sear -o out.sear",
            *(f"export in.sear -f {name} -o out" for name in EXPORTS)]


def many_functions(size: int) -> str:
    return "".join(f"main;f{n % 100};f{n};f1 {n % 7 + 1}\n" for n in range(size))


def deep_stacks(size: int) -> str:
    return "".join(";".join(f"f{n % kinds}" for n in range(size)) + " 5\n" for kinds in [2, 3, size])


def deep_samples(size: int) -> str:
    """A sample at each depth of a recursion through two functions."""
    return firefox({"stackTable": {"frame": [n % 2 for n in range(size)], "prefix": [None, *range(size - 1)]}}, 2,
                   [{"samples": {"stack": list(range(size)), "time": list(range(size))}}])


def many_threads(size: int) -> str:
    return firefox({"stackTable": {"frame": list(range(size)), "prefix": [None] + [0] * (size - 1)}}, size,
                   [{"name": f"t{n}", "pid": n // 2 + 1, "tid": n + 1, "samples": {"stack": [n, 1], "time": [n, n + 1]}}
                    for n in range(size)])


def firefox(stacks: dict[str, object], functions: int, threads: list[dict[str, object]]) -> str:
    numbers = list(range(functions))
    shared = {"stringArray": [f"f{n}" for n in numbers], "funcTable": {"name": numbers}, "frameTable": {"func": numbers}}
    return json.dumps({"meta": {"preprocessedProfileVersion": 60, "interval": 1}, "shared": shared | stacks,
                       "threads": threads})


def many_edges(size: int) -> str:
    chance = random.Random(1)
    return "events: Ir\nfl=a.c\n" + "".join(
        f"fn=f{n}\n{n} 9\n" + "".join(f"cfn=f{callee}\ncalls=1 {callee}\n{n} 4\n" for callee in [1, chance.randrange(size)])
        for n in range(size))


SHAPES: dict[str, Callable[[int], str]] = {"functions": many_functions, "depth": deep_stacks, "recursion": deep_samples,
                                           "threads": many_threads, "edges": many_edges}
# What writes out every frame of every stack, and what a file without times or stacks cannot tell.
LEFT_OUT = {"recursion": ["folded", "speedscope", "perfetto", "pprof", "parquet"], "edges": ["--tree", "perfetto"],
            "functions": ["perfetto"], "depth": ["perfetto"]}


def seconds_of(bench: Bench, shape: str, size: int, rounds: int) -> dict[str, float]:
    (bench.folder / "input").write_text(SHAPES[shape](size))
    bench.cost("./sear import input -o in.sear".split())
    return {command: min(bench.cost(["./sear", *command.split()]).cpu_seconds for _ in range(rounds))
            for command in COMMANDS if not set(command.split()) & set(LEFT_OUT.get(shape, []))}


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    for shape in SHAPES:
        small, large = (seconds_of(bench, shape, size, rounds) for size in [SIZE, 10 * SIZE])
        ratios = {command: large[command] / max(small[command], LEAST_SECONDS) for command in small}
        worst = max(ratios, key=lambda command: ratios[command])
        name = " ".join(word for word in worst.split() if word not in ["in.sear", "input", "-o", "out", "out.sear"])
        yield Row("growth", shape, f"worst: {name}", f"{large[worst]:.2f} s",
                  "a tenth as large", f"{ratios[worst]:.1f}x the time", f"{LINEAR}x", verdict(ratios[worst] < LINEAR),
                  str(rounds))
