"""Shares of CPU time are true, also where the timer alone would miss some of it."""

import os
import shutil
import signal
import time

import pytest
import viewer_checks as viewers
from harness import NOBODY, PATIENCE, STATISTICAL, UNSAMPLED, assert_share, need_root

pytestmark = pytest.mark.timing


@pytest.mark.parametrize("shape", ["short_threads", "short_processes"])
def test_short_threads_and_processes_have_their_share(sear, shapes, shape):
    report = sear.profile(shapes, shape, "1500")
    short, long = report.row("short_task")["total"], report.row("long_task")["total"]
    assert_share(short, short + long, 0.25, slack=0.01)


def test_a_crowd_of_busy_threads_loses_nothing(sear, shapes):
    recorder = sear.start("record", shapes, "busy_threads")
    assert recorder.stdout.readline() == "started\n"
    # As when the scheduler passes sear over for so long that the rings overflow.
    time.sleep(0.3)
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    recorder.send_signal(signal.SIGCONT)
    recorder.communicate(timeout=PATIENCE)
    report = sear.report()
    assert report["run"]["overflowed"] > 50 and report["lost"] == 0 and report.says("had no room"), STATISTICAL
    assert report["total"] * report["run"]["period_ns"] == pytest.approx(report["run"]["user_ns"], rel=0.06), STATISTICAL
    assert_share(report.row("first_third")["total"], report["total"], 6 / 19, slack=0.03, weight=4)


def test_a_gap_in_the_work_of_a_few_threads_is_lost_and_inflates_no_share(sear, shapes):
    script = f"kill -STOP $PPID; {shapes} flat 300 & {shapes} flat 300; wait; kill -CONT $PPID; {shapes} big_frame 600"
    recorder = sear.start("record", "taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c", script)
    recorder.communicate(timeout=PATIENCE)
    report = sear.report()
    assert report["lost"] > 300 and report["run"]["overflowed"] == 0, STATISTICAL
    assert report.row("big_frame")["total"] / report["total"] == pytest.approx(0.5, abs=0.04), STATISTICAL
    assert report.says("in this run: lost samples") and not report.says("set-uid"), STATISTICAL
    assert report.row(UNSAMPLED)["self"] == report["run"]["unsampled"] == pytest.approx(report["lost"], rel=0.15), STATISTICAL


def test_time_without_samples_is_a_row_in_every_view(sear, shapes):
    need_root("make a set-uid program, which the kernel does not let its caller sample")
    program = shutil.copy(shapes, sear.folder / "set-uid")
    os.chown(program, NOBODY.pw_uid - 1, -1)
    os.chmod(program, 0o4755)
    sear.run("record", "sh", "-c", f"{shapes} flat 200; ./set-uid big_frame 600")
    report = sear.report()
    if "big_frame" in report.names():
        pytest.skip("the temporary folder does not honour set-uid")
    assert report.row("flat")["total"] / report["total"] == pytest.approx(0.25, abs=0.04), STATISTICAL
    rest = report.row(UNSAMPLED)["self"]
    assert sear.stacks()[(UNSAMPLED,)] == rest == sear.report("--by", "thread").row(UNSAMPLED)["self"]
    assert report.says("set-uid") and not report.says("very short") and report["lost"] == 0, STATISTICAL
    assert report.says("The samples cover 2") and sum(report["stacks"].values()) == report["total"]
    head = sear.run("report").stdout
    assert "% not sampled (0.0% lost)" in head and "3 threads in 3 processes" in head
    sear.run("export", "-o", "out.pb.gz")
    assert UNSAMPLED in viewers.pprof_text(sear.folder / "out.pb.gz", "-top")


def test_a_run_that_is_sampled_whole_has_no_such_row(sear, shapes):
    assert UNSAMPLED not in sear.profile(shapes, "system_calls").names(), STATISTICAL
