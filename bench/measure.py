"""Runs one workload alone, under sear or under perf, as an ordinary user."""

import json
import os
import pwd
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Without these two flags, perf refuses to record for an ordinary user.
PERF_RECORD = "perf record -q -F 1000 --call-graph dwarf -e cpu-clock:u --user-callchains -o perf.data --".split()
# The table that `sear report` prints: self and total cost, and no call graph.
PERF_REPORT = "perf report -i perf.data --stdio --no-inline -g none".split()
# In some runs perf drops the C library's outermost frames, which is not held against it.
ROOT_FUNCTIONS = {"_start", "_dl_start_user", "__libc_start_call_main", "start_thread", "clone", "clone3", "__clone3"}


@dataclass
class Run:
    program_seconds: float
    seconds_to_report: float = 0
    file_bytes: int = 0
    recorder_bytes: int = 0
    whole_share: float = 0


def proportional_bytes(pid: int) -> int:
    try:
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # it has just ended
        return 0
    return (int(own[1]) * 1024 if own else 0) + sum(proportional_bytes(int(child)) for child in children)


class Bench:
    """`folder` holds sear and timed, and is writable for everyone."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.options: dict[str, Any] = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder)}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])

    def output(self, words: list[str]) -> str:
        return str(subprocess.check_output(words, stderr=subprocess.DEVNULL, errors="replace", **self.options))

    def cost(self, words: list[str]) -> tuple[float, int]:
        """CPU seconds and peak bytes."""
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.options)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"failed: {' '.join(words)}")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024

    def peak_memory(self, words: list[str]) -> int:
        """Bytes of the command and its children together, with a page that they share counted once."""
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.options)
        peak = 0
        while process.poll() is None:
            peak = max(peak, proportional_bytes(process.pid))
            time.sleep(0.002)
        return peak

    def run(self, recorder: list[str], workload: list[str], reporter: list[str]) -> Run:
        _, peak_bytes = self.cost([*recorder, "./timed", "times", *workload])
        if reporter:
            self.output(reporter)
        reported = time.monotonic()
        start, end = map(float, (self.folder / "times").read_text().split())
        return Run(end - start, reported - end, recorder_bytes=peak_bytes)

    def alone(self, workload: list[str]) -> Run:
        return self.run([], workload, [])

    def sear(self, workload: list[str]) -> Run:
        run = self.run(["./sear", "record", "--"], workload, ["./sear", "report"])
        report = json.loads(self.output(["./sear", "report", "--format", "json", "--top", "1"]))
        run.whole_share = report["stacks"]["complete"] / (report["total"] + report["lost"])
        run.file_bytes = (self.folder / "profile.sear").stat().st_size
        return run

    def perf(self, workload: list[str], with_report: bool) -> Run:
        (self.folder / "perf.data").unlink(missing_ok=True)
        run = self.run(PERF_RECORD, workload, PERF_REPORT if with_report else [])
        run.file_bytes = (self.folder / "perf.data").stat().st_size
        return run

    def perf_whole_share(self) -> float:
        """Of perf's latest recording, with its limit on depth lifted."""
        text = self.output("perf script -i perf.data --no-inline --max-stack 100000 -F tid,ip,sym".split())
        roots = [stack.split()[-1] for stack in text.split("\n\n") if stack.strip()]
        return sum(root.removeprefix("__GI_") in ROOT_FUNCTIONS for root in roots) / len(roots)
