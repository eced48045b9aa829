"""A child in another namespace is traced, or else the report says what is missing."""

import subprocess

import pytest
from traced import KNOWN_CALLS, calls_of, instrumented, trace

AS_ROOT = ["unshare", "--map-root-user"]


@pytest.fixture(autouse=True)
def namespaces(sear):
    if subprocess.run([*AS_ROOT, "--pid", "--fork", "--mount-proc", "true"], **sear.options()).returncode:
        pytest.skip("this user may not make namespaces")


def test_processes_with_the_same_inner_id_lose_nothing(sear, build):
    report = trace(sear, instrumented(build, "secluded.c"), wrapper=AS_ROOT)
    assert (calls_of(report), report["lost"]) == ({"leaf": 4000}, 0)
    assert len({row["pid"] for row in sear.report("--by", "thread")["rows"]} - {1}) == 2


def test_threads_in_a_pid_namespace_are_followed_to_their_end(sear, build):
    # Low ids also stand for the kernel's threads outside.
    script = f"for i in $(seq 250); do (:); done; {instrumented(build, 'calls.c')}; true"
    report = trace(sear, "unshare", "--pid", "--fork", "sh", "-c", script, wrapper=AS_ROOT)
    assert (calls_of(report), report["lost"]) == (KNOWN_CALLS, 0)
    assert not report.says("ran on")


def test_events_behind_another_proc_are_counted_as_lost(sear, build):
    report = trace(sear, instrumented(build, "secluded.c"), "proc", wrapper=AS_ROOT)
    assert report["lost"] == 8000 and report.says("namespace")


@pytest.mark.parametrize("wrapper, flags", [([], ["--user"]), (AS_ROOT, ["--pid", "--fork", "--mount-proc"])])
def test_a_program_that_cannot_reach_sear_is_named(sear, build, wrapper, flags):
    program = instrumented(build, "calls.c")
    assert trace(sear, "unshare", *flags, program, wrapper=wrapper).says(f"{program} is not traced: it cannot reach sear")
