"""The terminal UI and the HTML report, with a million samples in 200,000 distinct stacks."""

import fcntl
import json
import os
import pty
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Any

from measure import Bench
from table import row, verdict

ROOT = Path(__file__).resolve().parent.parent
MAX_ROUNDS = 5


def seconds_to_first_screen(bench: Bench) -> float:
    terminal, its_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    options: dict[str, Any] = {**bench.options, "env": {"TERM": "xterm-256color"}}
    start = time.monotonic()
    with subprocess.Popen(["./sear", "show", "views.sear"], stdin=its_end, stdout=its_end, **options):
        os.close(its_end)
        drawn = b""
        while b"? help" not in drawn:
            drawn += os.read(terminal, 65536)
        seconds = time.monotonic() - start
        os.write(terminal, b"q")
    os.close(terminal)
    return seconds


def run(bench: Bench, rounds: int) -> None:
    rounds = min(rounds, MAX_ROUNDS)
    subprocess.run([str(ROOT / "build" / "generate"), "1000000", bench.folder / "views.sear"], check=True)
    seconds = statistics.median(seconds_to_first_screen(bench) for _ in range(rounds))
    row("show", "to the first screen", f"{seconds:.2f} s", "", "under 0.5 s", verdict(seconds < 0.5))

    bench.cost(["./sear", "export", "views.sear", "-o", "views.html"])
    page = bench.folder / "views.html"
    megabytes = page.stat().st_size / 1e6
    row("html", "size", f"{megabytes:.1f} MB", "", "under 10 MB", verdict(megabytes < 10))
    viewers = ROOT / "tests" / "viewers"
    if not (viewers / "node_modules").exists():
        subprocess.run("npm install --silent --no-package-lock --no-audit --no-fund".split(), cwd=viewers, check=True)
    times = [json.loads(subprocess.check_output(["node", viewers / "page_speed.mjs", page])) for _ in range(rounds)]
    for key, figure, limit in [("load", "to the flame graph", 2000), ("zoom", "slowest of six zooms", 100)]:
        ms = statistics.median(one[key] for one in times)
        row("html", figure, f"{ms:.0f} ms", "", f"under {limit} ms", verdict(ms < limit))
