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
from typing import Any, Iterator

from measure import MEGABYTE, ROOT, Bench
from table import Row, verdict


def seconds_to_first_screen(bench: Bench, recording: str) -> float:
    terminal, its_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    options: dict[str, Any] = {**bench.options, "env": {"TERM": "xterm-256color"}}
    start = time.monotonic()
    with subprocess.Popen(["./sear", "show", recording], stdin=its_end, stdout=its_end, **options):
        os.close(its_end)
        drawn = b""
        while b"? help" not in drawn:
            drawn += os.read(terminal, 65536)
        seconds = time.monotonic() - start
        os.write(terminal, b"q")
    os.close(terminal)
    return seconds


def run(bench: Bench, rounds: int) -> Iterator[Row]:
    recording = bench.generated(1_000_000)
    seconds = statistics.median(seconds_to_first_screen(bench, recording) for _ in range(rounds))
    yield Row("view", "show", "to the first screen", f"{seconds:.2f} s", "", "", "under 0.5 s", verdict(seconds < 0.5),
              str(rounds))

    bench.cost(["./sear", "export", recording, "-o", "views.html"])
    page = bench.folder / "views.html"
    megabytes = page.stat().st_size / MEGABYTE
    yield Row("view", "HTML report", "size", f"{megabytes:.1f} MB", "", "", "under 10 MB", verdict(megabytes < 10), "1")
    viewers = ROOT / "tests" / "viewers"
    if not (viewers / "node_modules").exists():
        subprocess.run("npm install --silent --no-package-lock --no-audit --no-fund".split(), cwd=viewers, check=True)
    times = [json.loads(subprocess.check_output(["node", viewers / "page_speed.mjs", page])) for _ in range(rounds)]
    for key, figure, limit in [("load", "to the flame graph", 2000), ("zoom", "slowest of six zooms", 100)]:
        ms = statistics.median(one[key] for one in times)
        yield Row("view", "HTML report", figure, f"{ms:.0f} ms", "", "", f"under {limit} ms", verdict(ms < limit),
                  str(rounds))
