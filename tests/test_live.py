"""Attaching to running processes, and waiting time."""

import json
import os
import re
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import viewer_checks as viewers
from harness import PATIENCE, STATISTICAL, Report, need_root, process_state, wait_until

timing = pytest.mark.timing


@pytest.fixture
def live(build):
    return build("live.c", "-g")


@contextmanager
def running(sear, *words, **options):
    """A process that has printed its first line."""
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **sear.options(**options)) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def finishes(process):
    return process.communicate(timeout=PATIENCE)[0] == "finished\n" and process.returncode == 0


def is_traced(pid):
    return "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


@timing
def test_attach_to_fifty_threads(sear, live):
    with running(sear, live, "crowd") as crowd:
        sear.run("record", "-p", str(crowd.pid), "-d", "0.2", "-r", "10k")
        assert finishes(crowd)
    report = sear.report()
    seconds = report["run"]["wall_ns"] / 1e9
    assert 0.2 <= seconds < 2, STATISTICAL
    assert report["run"]["command"] == [str(live), "crowd"]
    assert report.whole_share() > 0.95 and "started_later" in report.names(), STATISTICAL
    assert len(sear.report("--by", "thread", "--thread", "early")["rows"]) == 50, STATISTICAL
    # Each of the later threads works for 5 ms, and none is sampled twice.
    assert report.row("started_later")["total"] <= (seconds / 0.05 + 1) * 65, STATISTICAL


@timing
@pytest.mark.parametrize("mode, row", [("auto", "[not sampled]"), ("exact", "until_told")])
def test_attach_without_perf_events(sear, harm, no_perf, mode, row):
    with running(sear, harm, "until_told", "enough") as program:
        sear.run("record", "-p", str(program.pid), "-d", "0.5", "--stacks", mode, wrapper=no_perf)
        assert not is_traced(program.pid)
        (sear.folder / "enough").touch()
        assert finishes(program)
    report = sear.report()
    assert report.says("--stacks exact") == (mode == "auto")
    assert sear.report("--by", "thread").names()[0] == "harm", STATISTICAL
    assert report.row(row)["total"] > 0.9 * report["total"] and 100 < report["total"] <= report["run"]["wall_ns"] / 1e6, STATISTICAL


@timing
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, None])
def test_a_deep_process_runs_on_however_sear_ends(sear, harm, ending):
    with running(sear, harm, "until_told", "enough") as program:
        recorder = sear.start("record", "--stacks", "exact", "-p", f"{program.pid},{program.pid}")
        wait_until(lambda: is_traced(program.pid))
        if ending:
            recorder.send_signal(ending)
            recorder.wait(PATIENCE)
            wait_until(lambda: not is_traced(program.pid) and process_state(program.pid) == "R")
        (sear.folder / "enough").touch()
        assert finishes(program)
        recorder.communicate(timeout=PATIENCE)
    if ending != signal.SIGKILL:
        assert recorder.returncode == 0
        assert sear.report().share("until_told") > 0.3, STATISTICAL


@timing
def test_stat_attaches_too(sear, live):
    def cpu_ns(pid):
        fields = Path(f"/proc/{pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) * 1e9 / os.sysconf("SC_CLK_TCK")

    with running(sear, live, "crowd") as crowd:
        before = cpu_ns(crowd.pid)
        done = sear.run("stat", "-p", str(crowd.pid), "-d", "500ms", "-f", "json", "-o", "-")
        used = cpu_ns(crowd.pid) - before
        assert finishes(crowd)
    report = Report(json.loads(done.stdout))
    # Each thread burns about 0.1 ms every 10 ms.
    assert 50 * 0.5e9 / 400 < report.row("cpu_clock")["value"] < 1.2 * used, STATISTICAL
    assert 0.5e9 <= report.row("wall_time")["value"] < 1e9, STATISTICAL


@pytest.mark.parametrize("command", ["record", "stat"])
def test_what_cannot_be_attached_to(sear, live, command):
    with running(sear, live, "crowd") as crowd:
        assert "both a command" in sear.error(command, "-p", str(crowd.pid), "true", status=125)
        crowd.kill()
        wait_until(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) == 1 and process_state(crowd.pid) == "Z")
        assert "no running process" in sear.error(command, "-p", str(crowd.pid), status=125)
    for text in ["nginx", "0", "-5", ","]:
        assert "is no process id" in sear.error(command, f"--pid={text}", status=125)
    need_root("start a process as another user")
    with running(sear, live, "crowd", as_root=True) as crowd:
        assert "belongs to user 0" in sear.error(command, "-p", str(crowd.pid), "-d", "1", status=125)
    assert os.listdir(sear.folder) == []


@timing
def test_a_process_that_is_traced_already(sear, harm, no_perf):
    with running(sear, harm, "until_told", "enough") as program:
        first = sear.start("record", "-o", "first.sear", "--stacks", "exact", "-p", str(program.pid))
        wait_until(lambda: is_traced(program.pid))
        sear.run("record", "-p", str(program.pid), "-d", "200ms")
        assert sear.report().share("until_told") > 0.5, STATISTICAL
        assert "already" in sear.error("record", "--stacks", "exact", "-p", str(program.pid), status=125, wrapper=no_perf)
    first.communicate(timeout=PATIENCE)


@timing
@pytest.mark.parametrize("naps, flags", [("long", "-O2"), ("long", "-fno-omit-frame-pointer"), ("short", "-O2")])
def test_waiting_shows_where_it_happens(sear, build, naps, flags):
    done = sear.run("record", "--off-cpu", build("live.c", "-g", flags), naps)
    report = sear.report()
    wall_ns = report["run"]["wall_ns"]
    slept = int(done.stdout.split()[0]) * 1000 / wall_ns
    assert report["total"] * report["run"]["period_ns"] == pytest.approx(wall_ns, rel=0.03), STATISTICAL
    # On a busy machine sear misses some short waits, and says so.
    missed = sear.stacks().get(("[blocked]",), 0) / report["total"] if naps == "short" else 0
    assert report.share("sleeper") + missed == pytest.approx(slept, abs=0.05) and missed < slept / 2, STATISTICAL
    assert slept > 0.5, STATISTICAL
    stacks = sear.stacks()
    longest = max(stacks, key=stacks.get)
    assert "main" in longest and longest[-1] == "[blocked]", STATISTICAL
    assert longest[longest.index("main"):][:3] == ("main", "naps", "sleeper")
    assert "--callers '[blocked]'" in done.stderr and "record with --off-cpu" not in done.stderr


@timing
def test_waiting_for_a_cpu(sear, shapes):
    one_cpu = {min(os.sched_getaffinity(0))}
    sear.run("record", "--off-cpu", "sh", "-c", f"{shapes} flat 200 & exec {shapes} flat 200",
             preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    report = sear.report("--focus", "^flat$")
    assert report.share("[waiting for a CPU]") > 0.4, STATISTICAL
    assert report["total"] - report.row("[waiting for a CPU]")["total"] == pytest.approx(400, rel=0.15), STATISTICAL


@timing
def test_threads_that_slept_before_the_attachment(sear):
    with running(sear, "sh", "-c", "echo; read line") as idle:
        sear.run("record", "--off-cpu", "-p", str(idle.pid), "-d", "0.2")
    report = sear.report()
    assert report["total"] == pytest.approx(report["run"]["wall_ns"] / 1e6, abs=3), STATISTICAL
    assert report.share("[blocked]") > 0.95 and report.share("read") > 0.95, STATISTICAL
    sear.run("export", "-o", "idle.json")
    [thread] = json.loads((sear.folder / "idle.json").read_text())["threads"]
    assert sum(thread["samples"]["threadCPUDelta"]) < 5000, STATISTICAL


def test_exports_do_not_call_waiting_cpu_time(sear, live):
    sear.run("record", "--off-cpu", live, "long")
    report = sear.report()
    waits = sum(cost for stack, cost in sear.stacks().items() if stack[-1] in ("[blocked]", "[waiting for a CPU]"))
    assert 0 < waits < report["total"]
    sear.run("export", "-o", "out.parquet")
    [row] = viewers.duckdb(
        f"select sum(samples)::bigint as samples, sum(cpu_ns)::bigint as cpu_ns from '{sear.folder}/out.parquet'")
    period_ns = report["run"]["period_ns"]
    assert row == {"samples": report["total"], "cpu_ns": (report["total"] - waits) * period_ns}
    sear.run("export", "-o", "out.pb.gz")
    for kind, expected in [("cpu", row["cpu_ns"]), ("wall", report["total"] * period_ns)]:
        text = viewers.pprof_text(sear.folder / "out.pb.gz", "-top", "-unit=ns", f"-sample_index={kind}")
        assert int(re.search(r"of (\d+)ns total", text)[1]) == expected


def test_a_run_that_mostly_waited_suggests_the_flag(sear, no_perf):
    text = sear.run("record", "sleep", "0.3", wrapper=no_perf).stderr
    assert "blocked, or the CPUs were busy" in text and "record with --off-cpu" not in text, STATISTICAL
    assert "record with --off-cpu" in sear.run("record", "sleep", "0.3").stderr, STATISTICAL
    assert "cannot go with" in sear.error("record", "--off-cpu", "-e", "page_faults", "true", status=125)
    assert "cannot go with" in sear.error("record", "--all", "-p", "nginx", status=125)


@timing
def test_little_locked_memory(sear, shapes):
    sear.run("record", shapes, "flat", "200", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
    assert sear.report().share("flat") > 0.95, STATISTICAL
