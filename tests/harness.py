"""Builds test programs and runs sear on them, as an ordinary user even when the tests run as root."""

import functools
import json
import math
import os
import pwd
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
# What the user's own environment must not carry into a test.
SETTINGS = {"COLUMNS", "SAMPLY_RATE", "SERVE_PORT", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "SSH_CONNECTION",
            "SSH_CLIENT", "SSH_TTY", "DEBUGINFOD_URLS", "SEAR_IMAGE", "SEAR_PLATFORM"}
IS_ROOT = os.geteuid() == 0
NOBODY = pwd.getpwnam("nobody")
AS_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if IS_ROOT else {}
# The message of an assertion on a share, a number of samples or a time, which a busy host can spoil:
#     assert report.share("main") > 0.9, STATISTICAL
# A test that fails on one of these runs again. Any other failure is final.
STATISTICAL = "statistical"
UNSAMPLED = "[not sampled]"
# In seconds. A time-out is only there to end a test that hangs.
PATIENCE = 240


def lack(tool):
    """A missing tool skips the test, but fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")


def need(tool):
    if not shutil.which(tool):
        lack(tool)


@functools.cache
def conda_tool(spec):
    """The folder of a program from conda-forge."""
    folder = subprocess.check_output([ROOT / "scripts" / "install-conda-tool", spec], text=True).strip()
    if not folder:
        need("micromamba")
    return Path(folder)


def need_rustc_flags(*flags):
    if "-Cdebuginfo=line-tables-only" in flags and int(tool("rustc", "--version").split(".")[1]) < 71:
        pytest.skip("rustc has line-tables-only since 1.71")


def need_root(reason):
    if not IS_ROOT:
        pytest.skip(f"only root can {reason}")


def tool(*words):
    need(words[0])
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_share(part, whole, expected, slack=0.0, weight=1):
    """Within four standard deviations of a sample of this size."""
    allowed = 4 * math.sqrt(expected * (1 - expected) * weight / whole) + slack
    assert abs(part / whole - expected) <= allowed, f"{STATISTICAL}: {part} of {whole}, expected {expected:.0%}"


def assert_exactly(sampled, expected):
    """Of two sets. Anything wrong among the samples is a fault, while chance can leave a right one out."""
    assert sampled <= expected
    assert sampled == expected, STATISTICAL


def enough_sampled(sampled, total):
    assert sampled >= total / 2 > 0, f"{STATISTICAL}: only {sampled} of {total} periods have a sample"
    return sampled


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def process_state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


class LoopWithoutRate(dict):
    """A roofline's row whose rates are withheld, because the machine held up the sampling."""

    def __getitem__(self, key):
        assert key not in ("gflops", "gbytes", "roof", "roof_share", "verdict"), f"{STATISTICAL}: {self.get('verdict')}"
        return super().__getitem__(key)


def report_object(fields):
    return LoopWithoutRate(fields) if "may have gone unsampled" in str(fields.get("verdict")) else fields


class Report(dict):
    def row(self, name):
        rows = [row for row in self["rows"] if row["name"] == name]
        may_be_missed = not rows and self.get("kind") == "sample" and (self["lost"] or self.unsampled())
        assert not may_be_missed, f"{STATISTICAL}: time without samples, and no {name} among {self.names()}"
        assert len(rows) == 1, f"{name} among {self.names()}"
        return rows[0]

    def names(self):
        return [row["name"] for row in self["rows"]]

    def unsampled(self):
        return sum(row["total"] for row in self.get("rows", []) if row["name"] == UNSAMPLED)

    def sampled(self):
        """The total without the time that has no sample. How much that is depends on the machine: samples are lost
        whenever the CPU of the thread that reads them is held up. It tells nothing of stacks or names."""
        return enough_sampled(self["total"] - self.unsampled(), self["total"])

    def share(self, name):
        """Of the samples that were taken, as are the following."""
        return self.row(name)["total"] / self.sampled()

    def whole_share(self):
        return self["stacks"]["complete"] / self.sampled()

    def cut_share(self):
        return (self["stacks"]["cut"] - self.unsampled()) / self.sampled()

    def says(self, text):
        return any(text in note for note in self["notes"])


class Sear:
    """Runs sear in a folder of its own."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def options(self, as_root=False, env=None, **options):
        clean = {key: value for key, value in os.environ.items() if key not in SETTINGS}
        clean["PATH"] = "/usr/bin:/bin"
        user = {} if as_root else AS_USER
        return {"cwd": self.folder, "env": {**clean, **(env or {})}, "encoding": "utf-8",
                "errors": "surrogateescape", **user, **options}

    def run(self, *words, status=0, wrapper=(), **options):
        done = subprocess.run([*wrapper, self.program, *words], capture_output=True, timeout=300,
                              **self.options(**options))
        assert done.returncode == status, done.stderr
        return done

    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.program, *words], **self.options(**options))

    def report(self, *words, **options):
        return Report(json.loads(self.run("report", "--format", "json", *words, **options).stdout, object_hook=report_object))

    def profile(self, *words, **options):
        """The report of a run of which most was sampled."""
        self.run("record", *words, **options)
        report = self.report()
        if report.unsampled():
            report.sampled()
        return report

    def stacks(self, *words):
        lines = self.run("export", "-f", "folded", *words).stdout.splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines]
        stacks = {tuple(stack.split(";")): int(cost) for stack, cost in pairs}
        assert len(stacks) == len(lines)
        return stacks

    def sampled_stacks(self, *words):
        """The stacks of the samples that were taken."""
        stacks = self.stacks(*words)
        taken = {stack: cost for stack, cost in stacks.items() if stack != (UNSAMPLED,)}
        enough_sampled(sum(taken.values()), sum(stacks.values()))
        return taken

    def error(self, *words, status=2, **options):
        """The one message that a failure prints."""
        text = self.run(*words, status=status, **options).stderr
        messages = [line for line in text.splitlines()
                    if line.startswith("sear: ") and not line.startswith("sear: reading")]
        assert len(messages) == 1, text
        return text
