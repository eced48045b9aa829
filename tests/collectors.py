"""Every way in which sear runs a program, for tests that must hold for all of them."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import PATIENCE, need  # noqa: F401
from rooflines import IS_X86

COLLECTORS = {
    "record": ["record"],
    "no perf events": ["record"],
    "count": ["count"],
    "callgrind": ["count", "--engine", "callgrind"],
    "allocs": ["trace", "--allocs"],
    "translated_trace": ["trace", "--engine", "translator"],
    "stat": ["stat"],
    "roofline": ["roofline"],
}
ALL_COLLECTORS = pytest.mark.parametrize("collector", COLLECTORS)


def command_of(sear, build, collector):
    if collector == "callgrind":
        need("valgrind")
    if collector in ("count", "roofline", "translated_trace") and not IS_X86:
        pytest.skip("the translator is for x86-64")
    wrapper = [build("refuse.c"), "perf_event_open"] if collector == "no perf events" else []
    return [*wrapper, sear.program, *COLLECTORS[collector]]


def environment_of(sear):
    """With roofs that are measured once for all tests, and a temporary folder of its own."""
    folders = {"XDG_CACHE_HOME": sear.program.parent / "roofs-cache", "TMPDIR": Path(f"{sear.folder}-tmp")}
    for folder in folders.values():
        folder.mkdir(exist_ok=True)
        folder.chmod(0o777)
    return {name: str(folder) for name, folder in folders.items()}


def default_signals():
    """A test run in the background of a script would hand on an ignored SIGINT."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def job(sear, words, env=None, **options):
    """A command that leads a process group, as a job of a shell does."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = sear.options(env={**environment_of(sear), **(env or {})}, **{**pipes, **options})
    with subprocess.Popen(words, start_new_session=True, preexec_fn=default_signals, **options) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def members_of(group):
    """The names of the living processes in a group, by pid."""
    members = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, tail = path.read_text(errors="replace").rsplit(")", 1)
            state, _, in_group = tail.split()[:3]
            if int(in_group) == group and state != "Z":
                members[int(path.parent.name)] = head.split("(", 1)[1]
    return members
