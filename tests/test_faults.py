"""Whatever befalls sear, the program runs to its end, and what was measured until then is kept."""

import json
import os
import resource
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PATIENCE, Report, process_state, wait_until
from rooflines import IS_X86
from translated import needs_translator

# What programs/faults.c does.
EARLY_CALLS, STATUS, FINISHED = 1000, 3, "finished after 0 bytes\n"


@dataclass
class Collector:
    words: list
    kind: str
    writes_at_end: bool = False
    refuses_perf: bool = False

    def unfinished(self, name="out.sear"):
        return name + ".partial" * self.writes_at_end


COLLECTORS = {
    "record": Collector(["record"], "sample"),
    "ticks": Collector(["record"], "sample", refuses_perf=True),
    "ptrace": Collector(["record", "--stacks", "exact"], "sample", refuses_perf=True),
    "count": Collector(["count"], "count", writes_at_end=True),
    "trace": Collector(["trace"], "trace"),
    "allocs": Collector(["trace", "--allocs"], "trace"),
    "stat": Collector(["stat"], "stat", writes_at_end=True),
    "roofline": Collector(["roofline"], "roofline", writes_at_end=True),
}


class Runs:
    """Runs programs/faults.c under one collector."""

    def __init__(self, sear, build, collector):
        self.sear, self.collector = sear, collector
        flags = ["-finstrument-functions", "-finstrument-functions-exclude-file-list=work.h"]
        self.program = build("faults.c", "-g", *(flags if collector.kind == "trace" else []))
        self.wrapper = [build("refuse.c"), "perf_event_open"] if collector.refuses_perf else []
        cache = sear.program.parent / "roofs-cache"
        cache.mkdir(exist_ok=True)
        cache.chmod(0o777)
        self.env = {"XDG_CACHE_HOME": str(cache)}

    def command(self, ending, output=("-o", "out.sear")):
        return [*self.wrapper, self.sear.program, *self.collector.words, *output, "--", self.program, ending]

    def run(self, output=("-o", "out.sear"), env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(self.command("once", output), input="", timeout=PATIENCE,
                              **self.sear.options(env={**self.env, **(env or {})}, **options))

    @contextmanager
    def waiting(self, ending="", output=("-o", "out.sear")):
        """A sear whose program has done its early work, and waits for a line."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(self.command(ending, output), start_new_session=True,
                              **self.sear.options(env=self.env, **pipes)) as process:
            try:
                assert process.stdout.readline() == "ready\n"
                yield process
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def read(self, name):
        """The report of a file that may not be there yet. The pause keeps loops of this from taking a CPU."""
        time.sleep(0.05)
        done = subprocess.run([self.sear.program, "report", "--format", "json", name], capture_output=True,
                              **self.sear.options())
        return Report(json.loads(done.stdout)) if done.returncode == 0 else None

    def holds_early_work(self, name):
        report = self.read(name)
        if not report:
            return False
        if report["kind"] == "stat":
            return any(row["name"] == "wall_time" and row["value"] for row in report["rows"])
        if report["kind"] in ("count", "trace"):
            return ("early", EARLY_CALLS) in [(row["name"], row["calls"]) for row in report["rows"]]
        return "burn" in report.names()

    def wait_for_early_work(self, process, name):
        def is_there():
            if self.collector.kind in ("sample", "roofline"):
                os.write(process.stdin.fileno(), b"+")
            return self.holds_early_work(name)

        wait_until(is_there, PATIENCE)

    def files(self):
        return set(os.listdir(self.sear.folder))


@pytest.fixture(params=COLLECTORS)
def runs(request, sear, build):
    if not IS_X86 and request.param in ("count", "roofline"):
        pytest.skip("the translator is for x86-64")
    return Runs(sear, build, COLLECTORS[request.param])


@pytest.fixture
def counts(sear, build):
    return Runs(sear, build, COLLECTORS["count"])


def kill(process):
    """It stays a zombie, as under any parent that reads the output to its end before it waits."""
    os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: process_state(process.pid) == "Z", PATIENCE)


def own_errors(text):
    return [line for line in text.splitlines() if line.startswith("sear: ") and "cannot" in line]


def test_sear_is_killed(runs):
    assert runs.run().returncode == STATUS
    earlier = (runs.sear.folder / "out.sear").read_bytes()
    name = runs.collector.unfinished()
    with runs.waiting("floods") as process:
        wait_until(lambda: (runs.read(name) or {}).get("run", {}).get("command", [""])[-1] == "floods", PATIENCE)
        runs.wait_for_early_work(process, name)
        kill(process)
        assert process.communicate("x" * 200_000, timeout=PATIENCE)[0] == "finished after 200000 bytes\n"
    report = runs.sear.report(name)
    assert runs.holds_early_work(name) and (report.says("unfinished") or report.says("did not get to the end"))
    assert runs.sear.report() == report
    kept = "out.sear" if runs.collector.writes_at_end else "out.sear.old"
    assert (runs.sear.folder / kept).read_bytes() == earlier and runs.files() == {name, kept}
    assert runs.sear.report(kept).says(name) == runs.collector.writes_at_end

    assert runs.run().returncode == STATUS and runs.files() == {"out.sear", "out.sear.old"}


def test_the_disk_fills(runs):
    name = runs.collector.unfinished()
    with runs.waiting("floods") as process:
        runs.wait_for_early_work(process, name)
        subprocess.run(["prlimit", "--fsize=100", "--pid", str(process.pid)], check=True, **runs.sear.options())
        output, errors = process.communicate(timeout=PATIENCE)
    assert (output, process.returncode) == (FINISHED, 125), errors
    assert len(own_errors(errors)) == 1 and "free some space" in errors and name in errors
    assert runs.holds_early_work(name) and runs.files() == {name}


def test_the_pipe_for_messages_is_closed(runs):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed:
        done = runs.run(stderr=closed)
    assert (done.stdout, done.returncode) == ("ready\n" + FINISHED, STATUS)
    report = runs.sear.report("out.sear")
    assert report["kind"] == runs.collector.kind and not report["damage"] and runs.files() == {"out.sear"}


def test_the_pipe_for_the_recording_is_closed(runs):
    pipe = runs.sear.folder / ("out.json" if runs.collector.kind == "stat" else "out.sear")
    os.mkfifo(pipe)
    pipe.chmod(0o666)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader, runs.waiting("floods", ["-o", pipe.name]) as process:
        reader.close()
        output, errors = process.communicate(timeout=PATIENCE)
    assert (output, process.returncode) == (FINISHED, 125), errors
    assert len(own_errors(errors)) == 1 and "Broken pipe" in errors and runs.files() == {pipe.name}


def test_descriptors_run_out(runs):
    """At each limit, from one that lets nothing work up to one that lets all work."""
    assert runs.run().returncode == STATUS
    earlier = (runs.sear.folder / "out.sear").read_bytes()
    for limit in range(4, 1000):
        # The leak check of a sanitized sear needs descriptors too.
        done = runs.run(env={"ASAN_OPTIONS": "detect_leaks=0"},
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
        assert runs.files() <= {"out.sear", "out.sear.old"}
        if done.returncode == 125:
            assert done.stdout == "" and "Too many open files" in done.stderr and "ulimit -n" in done.stderr
            assert (runs.sear.folder / "out.sear").read_bytes() == earlier
            continue
        assert (done.stdout, done.returncode) == ("ready\n" + FINISHED, STATUS), done.stderr
        if "ulimit -n" not in done.stderr:
            break
        earlier = (runs.sear.folder / "out.sear").read_bytes()
    report = runs.sear.report("out.sear")
    assert limit > 8 and not any(report.says(trouble) for trouble in ["no names", "cannot be read", "Nothing was counted"])


def test_two_write_to_one_name(runs):
    with runs.waiting() as first:
        second = runs.run(["-o", "./out.sear"])
        assert (second.stdout, second.returncode) == ("", 125) and "another sear" in second.stderr
        assert runs.run(["-o", "other.sear"]).returncode == STATUS
        assert first.communicate(timeout=PATIENCE)[0] == FINISHED and first.returncode == STATUS
    report = runs.sear.report("out.sear")
    assert report["run"]["command"][-1] == "" and not report["damage"]
    assert runs.files() == {"out.sear", "other.sear"}


def test_the_program_keeps_its_limits_in_every_run(runs):
    """Some collectors run it twice, and all raise their own."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = subprocess.run(runs.command("limit"), input="", capture_output=True, timeout=PATIENCE, **runs.sear.options(
        env=runs.env, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (99, hard))))
    assert done.returncode == 99 and "counting pass with" not in done.stderr


@needs_translator
def test_a_killed_count_is_partial_and_spares_its_tag(counts):
    sear = counts.sear
    assert counts.run([]).returncode == STATUS
    finished = sear.run("total", "head").stdout
    with counts.waiting(output=[]) as process:
        counts.wait_for_early_work(process, "head.partial")
        assert "another sear" in counts.run([]).stderr
        kill(process)
        process.communicate(timeout=PATIENCE)
    assert sear.run("total", "head").stdout == finished and sear.report("head").says("head.partial")
    assert "not counted" in sear.run("total", "head.partial").stderr
    assert "(incomplete)" in sear.run("report", "head.partial").stdout
    assert "cannot judge" in sear.run("diff", "head", "head.partial", "--fail-above", "1%", status=2).stderr


@needs_translator
def test_a_partial_count_leaves_out_the_events_that_it_lacks(counts):
    with counts.waiting(output=["--cache-sim", "--branch-sim"]) as process:
        counts.wait_for_early_work(process, "head.partial")
        kill(process)
        process.communicate(timeout=PATIENCE)
    text = counts.sear.run("report", "head.partial").stdout
    assert "no modelled events" in text and "D1mr" not in text and "early" in text
    assert "cannot be weighed" in counts.sear.run("total", "head.partial", "--metric", "D1mr", status=2).stderr


@needs_translator
@pytest.mark.parametrize("flags", [[], ["--contexts", "instruction"], ["--region", "main"]])
def test_a_partial_count_agrees_with_the_whole_one(counts, flags):
    def figures(name):
        rows = (counts.read(name) or {"rows": []})["rows"]
        return {row["name"]: (row["self"], row["total"], row["calls"])
                for row in rows if row["name"] in ("early", "burn")}

    output = [*flags, "-o", "out.sear"]
    assert counts.run(output).returncode == STATUS
    total, whole = counts.sear.report("out.sear")["total"], figures("out.sear")
    assert whole["early"][2] == EARLY_CALLS
    with counts.waiting(output=output) as process:
        wait_until(lambda: figures("out.sear.partial") == whole, PATIENCE)
        wait_until(lambda: 0.995 * total < counts.read("out.sear.partial")["total"] < total, PATIENCE)
        process.communicate(timeout=PATIENCE)
    assert figures("out.sear") == whole and counts.files() == {"out.sear", "out.sear.old"}


@needs_translator
@pytest.mark.once
def test_a_counted_program_makes_any_number_of_threads_and_processes_without_sear(counts):
    with counts.waiting("multiplies") as process:
        kill(process)
        assert process.communicate(timeout=PATIENCE) == (FINISHED, "")


@pytest.mark.skipif(not IS_X86, reason="only there does a stop go on with a write that it has cut")
def test_sear_is_killed_while_it_holds_the_end_of_a_write(sear, build):
    """The kernel turns a stop at a system call that nobody has answered into SIGTRAP, unless told not to."""
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(Runs(sear, build, COLLECTORS["ptrace"]).command("writes"), **sear.options(**pipes)) as process:
        pid = int(process.stderr.readline())

        def is_held_in_write():
            for _ in range(100):
                os.read(process.stdout.fileno(), 1 << 16)
            return process_state(pid) == "S" and "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()

        try:
            wait_until(is_held_in_write, PATIENCE)
            process.send_signal(signal.SIGSTOP)
            wait_until(lambda: process_state(process.pid) == "T", PATIENCE)
            process.stdout.close()
            wait_until(lambda: process_state(pid) in "tZ", PATIENCE)
        finally:
            process.kill()
        assert process.stderr.read() == "finished\n"


def test_killed_repeats_keep_the_runs_that_ended(sear):
    script = "echo >> runs; [ $(wc -l < runs) -lt 3 ] || { echo ready; read line; }; true"
    with sear.start("stat", "--repeat", "9", "-o", "out.sear", "sh", "-c", script, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: "of 2 runs" in subprocess.run([sear.program, "report", "out.sear.partial"], capture_output=True,
                                                        **sear.options()).stdout, PATIENCE)
        kill(process)
    assert "out.sear.partial" in sear.error("report", "out.sear")
