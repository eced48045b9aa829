"""Runs commands in a scratch folder, as an ordinary user, and measures them."""

import json
import os
import platform
import pwd
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MEGABYTE = 1e6
# Without the last two flags, perf refuses to record for an ordinary user.
PERF_RECORD = "perf record -o perf.data -q -F 1000 --call-graph dwarf -e cpu-clock:u --user-callchains --".split()


class Unavailable(Exception):
    """Names what a part needs and this machine lacks."""


def require_x86_64() -> None:
    if platform.machine() != "x86_64":
        raise Unavailable("x86-64")


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def proportional_bytes(pid: int) -> int:
    try:
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # it has just ended
        return 0
    return (int(own[1]) * 1024 if own else 0) + sum(proportional_bytes(int(child)) for child in children)


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build, self.folder = build, folder
        folder.chmod(0o777)
        for file in [build / "sear", *build.glob("sear-translator"), *build.glob("libsear-*.so")]:
            shutil.copy(file, folder)
        self.options: dict[str, Any] = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder)}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])

    def compile(self, name: str, *flags: str) -> None:
        subprocess.run(["gcc", ROOT / "bench" / f"{name}.c", *flags, "-o", self.folder / Path(name).name], check=True)

    def generated(self, samples: int) -> str:
        """The name of a recording that bench/generate.c has made."""
        name = f"generated-{samples}.sear"
        if not (self.folder / name).exists():
            subprocess.run([self.build / "generate", str(samples), self.folder / name], check=True)
        return name

    def output(self, words: list[str]) -> str:
        return str(subprocess.check_output(words, stderr=subprocess.DEVNULL, errors="replace", **self.options))

    def report(self, *flags: str) -> Any:
        return json.loads(self.output(["./sear", "report", "profile.sear", "--format", "json", *flags]))

    def cost(self, words: list[str], watch_seconds: float = 0) -> Cost:
        """Memory is the peak resident size of the largest process. With `watch_seconds` it is that of all
        processes together, looked at that often, with a page that they share counted once."""
        start, peak = time.monotonic(), 0
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.options)
        try:
            while watch_seconds and not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                peak = max(peak, proportional_bytes(process.pid))
                time.sleep(watch_seconds)
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, words)
        return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start,
                    (peak if watch_seconds else usage.ru_maxrss * 1024) / MEGABYTE)
