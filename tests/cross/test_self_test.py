"""sear chooses the translator only where it has counted a known program correctly."""

import functools
import json
import tempfile
from pathlib import Path

import pytest
from guest import Job, on_each_target, run_jobs
from harness import ROOT
from targets import cross_build, cross_compile
from test_count_answers import spin

SOURCES = ROOT / "runtime" / "self_test"
COUNT = "count -o count.sear spread forks"
OTHER_ENGINES = {"aarch64": "callgrind", "riscv64": "pmu"}


def sear_with(target, folder, old, new):
    """The files of a sear whose self-test goes wrong, because one of its sources has changed."""
    folder.mkdir()
    for source in ["self_test.c", f"known_{target}.S"]:
        (folder / source).write_text((SOURCES / source).read_text().replace(old, new))
    program = cross_compile(target, folder / "self_test.c", folder / "sear-self-test", folder / f"known_{target}.S")
    return [program, cross_build(target) / "sear", cross_build(target) / "sear-translator"]


def plant(verdict):
    """As if the test had ended so two hours ago."""
    return Job(["sh", "-ec", f"cd ~/.cache/sear; printf '{verdict}' >$(ls self-test-*); touch -d '2 hours ago' self-test-*"])


@pytest.fixture(scope="module")
def outcomes(shared_folder):
    @functools.cache
    def of(target):
        folder = Path(tempfile.mkdtemp(dir=shared_folder))
        miscounting = sear_with(target, folder / "miscounting", "add_atomically:", "add_atomically: nop")
        hanging = sear_with(target, folder / "hanging", "change_code(1 + round % 2)", "pause()")
        misbehaving = sear_with(target, folder / "misbehaving", "info->si_addr != sum", "info->si_addr == sum")
        # They share a home, and run in this order.
        jobs = {
            "first": Job(f"sear {COUNT}"),
            "too_slow": plant("it did not end in 20 seconds"),
            "hours_later": Job(f"sear {COUNT}"),
            "spoil": plant("planted"),
            "remembered": Job(f"sear {COUNT}"),
            "chosen": Job("sear count --engine translator -o count.sear spread forks"),
            "hermetic": Job("sear count --hermetic spread once"),
            "exact": Job("sear stat --exact spread once"),
            "allocs": Job("sear trace --allocs static once"),
            "untraceable": Job("sear trace spread once"),
            "doctor": Job("sear doctor --format json"),
            "afterwards": Job(f"sear {COUNT}"),
            **{name: Job("./sear stat --exact spread once", files=files)
               for name, files in {"miscounting": miscounting, "hanging": hanging, "misbehaving": misbehaving}.items()},
        }
        programs = {"spread": ("translated/spread.c",), "static": ("translated/spread.c", "-static")}
        return run_jobs(target, shared_folder, programs, jobs, packages=["shell", *["valgrind"] * (target == "aarch64")])

    return of


def report_of(sear, outcome):
    assert outcome.status == 0, outcome.text("stderr")
    return sear.report(outcome.folder / "count.sear")


@on_each_target
@pytest.mark.parametrize("job", ["first", "hours_later", "chosen", "afterwards"])
def test_the_translator_counts_once_it_has_passed_or_is_asked_for(sear, outcomes, target, job):
    report = report_of(sear, outcomes(target)[job])
    assert (report["run"]["engine"], report.row("spin")["self"]) == ("translator", spin(1000, 9))
    assert "self-test" not in outcomes(target)[job].text("stderr") and outcomes(target)["too_slow"].status == 0


@on_each_target
def test_after_a_failure_the_other_engine_counts_and_sear_says_why(sear, outcomes, target):
    outcome = outcomes(target)["remembered"]
    report = report_of(sear, outcome)
    assert report["run"]["engine"] == OTHER_ENGINES[target]
    assert f"failed its self-test on this machine (planted), so the {OTHER_ENGINES[target]} engine" in outcome.text("stderr")
    if target == "aarch64":
        assert report.row("spin")["self"] == spin(1000, 9) and not report["incomplete"]


@on_each_target
@pytest.mark.parametrize("job", ["hermetic", "exact", "allocs"])
def test_no_command_chooses_a_translator_that_has_failed(outcomes, target, job):
    outcome = outcomes(target)[job]
    assert "(planted)" in outcome.text("stderr") and outcome.status != 0


@on_each_target
def test_doctor_tests_it_again(outcomes, target):
    checks = json.loads(outcomes(target)["doctor"].text("stdout"))["checks"]
    assert [check["works"] for check in checks if "under the translator" in check["detail"]] == [True]
    assert [check["works"] for check in checks if check["name"] == "tracing"] == [True]


@on_each_target
def test_advice_names_only_what_works_on_the_architecture(outcomes, target):
    advice = outcomes(target)["untraceable"].text("stderr")
    assert "-finstrument-functions" in advice and ("xray" in advice) == (target == "aarch64")


@on_each_target
@pytest.mark.parametrize("job, reason", [("miscounting", "it counted"), ("hanging", "did not end in 20 seconds"), ("misbehaving", "a wrong address")])
def test_each_way_to_fail(outcomes, target, job, reason):
    outcome = outcomes(target)[job]
    assert outcome.status == 125 and "failed its self-test" in outcome.text("stderr") and reason in outcome.text("stderr")
