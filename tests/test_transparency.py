"""Under every collector, a program's system calls end as they do without sear, and it sees the same signals and
descriptors.

The calls are the rows of programs/blocking_calls.h, and the ways to run sear those of COLLECTORS. No outcome depends
on the load of the machine, so one that differs is final. Where the samples fall does, and is checked after the outcomes."""

import functools
import json
import os
import select
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import pytest
from harness import PATIENCE, STATISTICAL, Sear, wait_until
from rooflines import IS_X86, roofs_cache
from traced import memory

# More samples meet more calls.
RECORD = ("record", "--rate", "4k")


def sampled_both_depths(sear):
    stacks = [stack for stack in sear.stacks() if "burn" in stack and "await_start" not in stack]
    assert any("recurse" in stack for stack in stacks) and any("recurse" not in stack for stack in stacks), STATISTICAL


def sampled_whole_stacks(sear):
    """A deep stack is whole only if the scheduler hands sear the CPU at once."""
    sampled_both_depths(sear)
    assert any({"main", "recurse", "burn"} <= set(stack) for stack in sear.stacks()), STATISTICAL


def counted_time_without_stacks(sear):
    assert list(sear.stacks()) == [("[not sampled]",)]


def saw_each_deep_call(sear):
    assert sear.report().row("recurse")["calls"] == 601


def saw_allocations(sear):
    assert memory(sear)["rows"]


def counted_cpu_time(sear):
    rows = json.loads((sear.folder / "stat.json").read_text())["rows"]
    assert next(row["value"] for row in rows if row["name"] == "cpu_clock") > 1e7


def counted_and_sampled(sear):
    assert sear.report()["counting_seconds"] > 0
    sampled_both_depths(sear)


@dataclass
class Collector:
    words: tuple[str, ...]
    # Fails unless sear really measured the run.
    check: Callable[[Sear], None]
    has_perf_events: bool = True
    attaches: bool = False
    translates: bool = False
    passes: int = 1


COLLECTORS = {
    "record": Collector(RECORD, sampled_whole_stacks),
    "window": Collector((*RECORD, "--stacks", "window"), sampled_both_depths),
    "off_cpu": Collector((*RECORD, "--off-cpu"), sampled_both_depths),
    "no_perf": Collector(RECORD, sampled_whole_stacks, has_perf_events=False),
    "attach": Collector(RECORD, sampled_whole_stacks, attaches=True),
    "attach_no_perf": Collector(RECORD, counted_time_without_stacks, has_perf_events=False, attaches=True),
    "count": Collector(("count", "-o", "profile.sear"), saw_each_deep_call, translates=True),
    "trace": Collector(("trace",), saw_each_deep_call),
    "trace_translated": Collector(("trace", "--engine", "translator"), saw_each_deep_call, translates=True),
    "allocs": Collector(("trace", "--allocs"), saw_allocations),
    "allocs_translated": Collector(("trace", "--allocs", "--engine", "translator"), saw_allocations, translates=True),
    "stat": Collector(("stat", "-f", "json", "-o", "stat.json"), counted_cpu_time),
    "roofline": Collector(("roofline",), counted_and_sampled, translates=True, passes=2),
}


@pytest.fixture(params=COLLECTORS)
def collector(request):
    if COLLECTORS[request.param].translates and not IS_X86:
        pytest.skip("the translator is for x86-64")
    return COLLECTORS[request.param]


def inherit_unusual_signals():
    signal.signal(signal.SIGQUIT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])


class Run:
    """A test program that has started, and the sear that measures it."""

    def __init__(self, folder, first):
        self.folder = folder
        self.first = self.recorder = first
        self.program = os.pidfd_open(int(self.read_line()))

    def outcomes(self):
        return (self.folder / "outcomes").read_text().splitlines()

    def errors(self):
        return (self.folder / "errors").read_text()

    def read_line(self):
        """Takes one byte at a time, since select does not know of what waits in a buffer."""
        line = b""
        while not line.endswith(b"\n"):
            assert select.select([self.first.stdout], [], [], PATIENCE)[0], f"stuck after {self.outcomes()[-1:]}"
            byte = os.read(self.first.stdout.fileno(), 1)
            assert byte, f"the program has ended: {self.errors()}"
            line += byte
        return line.decode().strip()

    def read_until(self, last):
        while self.read_line() != last:
            pass

    def finish(self):
        self.first.stdin.close()
        self.read_until("finished")
        assert select.select([self.program], [], [], PATIENCE)[0]

    def end(self):
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.program, signal.SIGKILL)
        os.close(self.program)
        self.recorder.kill()
        self.recorder.wait()


def has_samples(sear):
    done = subprocess.run([sear.program, "export", "-f", "folded"], capture_output=True, **sear.options())
    return "await_start" in done.stdout or "[not sampled]" in done.stdout


@pytest.fixture(scope="module")
def started(build):
    """Starts a program under a collector, or natively."""

    @contextmanager
    def start(sear, collector, source, *arguments):
        program = [build(source, "-finstrument-functions"), "outcomes", *arguments]
        wrapper = [build("refuse.c"), "perf_event_open"] if collector and not collector.has_perf_events else []
        words = [*wrapper, sear.program, *collector.words] if collector else []
        attaches = collector and collector.attaches
        with open(sear.folder / "errors", "w") as errors:
            options = sear.options(env=roofs_cache(sear), stderr=errors)
            first = subprocess.Popen(program if attaches else [*words, *program], stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, preexec_fn=inherit_unusual_signals, **options)
            run = None
            try:
                run = Run(sear.folder, first)
                if attaches:
                    run.recorder = subprocess.Popen([*words, "-p", str(first.pid)], stdin=subprocess.DEVNULL, **options)
                    wait_until(lambda: run.recorder.poll() is not None or has_samples(sear))
                    assert run.recorder.poll() is None, run.errors()
                os.write(first.stdin.fileno(), b"\n")
                yield run
            finally:
                if run:
                    run.end()
                first.kill()
                first.wait()

    return start


@pytest.fixture(scope="module")
def native(shared_folder, started):
    @functools.cache
    def outcomes(*command):
        folder = Path(tempfile.mkdtemp(dir=shared_folder))
        folder.chmod(0o777)
        with started(Sear(shared_folder / "sear", folder), None, *command) as run:
            run.finish()
            return run.outcomes()

    return outcomes


def assert_same(outcomes, expected):
    changed = [f"{line}    (natively{truth[truth.index(':'):]})" for line, truth in zip(outcomes, expected) if line != truth]
    if changed or len(outcomes) != len(expected):
        pytest.fail("\n".join([f"{len(changed)} of {len(outcomes)} outcomes differ, and {len(expected)} were due:",
                               *changed[:40]]))


def test_the_native_outcomes_are_those_of_the_manual_pages(native):
    outcomes = dict(line.split(": ", 1) for line in native("blocking.c", "table"))
    assert not [outcome for outcome in outcomes.values() if "FAULT" in outcome]
    for trial, outcome in outcomes.items():
        call, disturbance, stack = trial.split(", ")
        assert outcome == outcomes[f"{call}, {disturbance}, shallow"]
        if disturbance in ("SIGCHLD", "SIG_IGN"):
            assert outcome == outcomes[f"{call}, no signal, {stack}"]
    # From signal(7).
    for call, expected in {
        "write_pipe": ["whole", "short", "short"], "recv_all": ["whole", "short", "short"],
        "read_pipe": ["1 when woken", "EINTR", "1 when woken"], "recv_timeout": ["1 when woken", "EINTR", "EINTR"],
        "waitpid": ["0 when woken", "EINTR", "0 when woken"], "epoll_wait": ["1 when woken", "EINTR", "EINTR"],
    }.items():
        assert [outcomes[f"{call}, {name}, deep"] for name in ("no signal", "handler", "SA_RESTART")] == expected
    assert outcomes["read_zero, SIGCHLD, deep"] == "whole" and outcomes["futex_timeout expires, SIG_IGN, deep"] == "ETIMEDOUT"


@pytest.mark.parametrize("command", [("blocking.c", "table"), ("own_state.c",)], ids=["calls", "own_state"])
def test_the_program_is_unchanged(sear, started, native, collector, command):
    with started(sear, collector, *command) as run:
        run.finish()
        assert run.recorder.wait(PATIENCE) == 0 == run.first.wait(), run.errors()
    assert_same(run.outcomes(), native(*command) * collector.passes)
    collector.check(sear)


def end_sear_early(run, moment, number):
    run.read_until(moment)
    run.recorder.send_signal(number)
    status = run.recorder.wait(PATIENCE)
    run.finish()
    return status


@pytest.mark.parametrize("moment", ["busy", "paused"])
def test_killing_sear_changes_nothing(sear, started, native, collector, moment):
    with started(sear, collector, "blocking.c", "pause") as run:
        assert end_sear_early(run, moment, signal.SIGKILL) == -signal.SIGKILL
    assert_same(run.outcomes(), native("blocking.c", "pause"))


@pytest.mark.parametrize("name", [name for name, row in COLLECTORS.items() if row.attaches])
def test_detaching_in_the_middle_of_a_call_changes_nothing(sear, started, native, name):
    with started(sear, COLLECTORS[name], "blocking.c", "pause") as run:
        end_sear_early(run, "paused", signal.SIGTERM)
    assert_same(run.outcomes(), native("blocking.c", "pause"))
    assert any({"recurse", "burn"} <= set(stack) or not COLLECTORS[name].has_perf_events for stack in sear.stacks()), STATISTICAL
