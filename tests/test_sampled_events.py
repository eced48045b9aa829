"""record -e and -s snapshot with the events that every machine has, and reports of snapshots whose numbers are known."""

import csv
import io

import pytest
from format_writer import Recording
from harness import STATISTICAL, assert_share, need_root


@pytest.fixture(scope="module")
def counted(build):
    return build("counted.c", "-g")


@pytest.mark.timing
@pytest.mark.parametrize("flags, period", [((), 17), (("--period", "5"), 5)])
def test_samples_of_page_faults(sear, counted, flags, period):
    report = sear.profile("-e", "Page-Faults", *flags, counted, "faults", "8000")
    assert report["run"]["event"] == "page_faults" and report["run"]["period"] == period
    for name, faults in [("touch_three", 6000), ("touch_one", 2000)]:
        assert report.row(name)["total"] * period == pytest.approx(faults, abs=5 * period + report["lost"] * period), STATISTICAL
    assert report["metrics"]["page_faults"] == report["total"] * period
    assert report.whole_share() >= 0.99, STATISTICAL
    assert not report.says("CPU time")
    assert f"one for each {period} page_faults" in sear.run("report").stdout


@pytest.mark.timing
def test_samples_of_context_switches(sear, counted):
    need_root("sample the kernel")
    report = sear.profile("-e", "context_switches", counted, "sleeps", "200", as_root=True)
    assert report.row("sleeps")["total"] == pytest.approx(200, abs=10), STATISTICAL


@pytest.mark.timing
def test_a_snapshot_reads_counters_with_each_sample(sear, counted):
    sear.run("record", "-s", "snapshot", "-o", "results/", counted, "faults", "20000")
    report = sear.report("results")
    assert report["metric"] == "samples"
    assert report["metrics"]["page_faults"] == pytest.approx(20000, rel=0.05), STATISTICAL
    for name, faults in [("touch_three", 15000), ("touch_one", 5000)]:
        assert sear.report("results", "--focus", name)["metrics"]["page_faults"] == pytest.approx(faults, rel=0.1), STATISTICAL
    assert "cycles" in report["metrics"] or report.says("Not counted (cycles")


@pytest.mark.timing
@pytest.mark.parametrize("mode", ["auto", "exact"])
@pytest.mark.once
def test_a_snapshot_of_deep_stacks_counts_each_sample_once(sear, shapes, mode):
    report = sear.profile("--stacks", mode, "-s", "snapshot", "-e", "cpu_clock", shapes, "split", "1500")
    three, one = report.row("caller_three")["total"], report.row("caller_one")["total"]
    assert report.whole_share() >= 0.98, STATISTICAL
    assert report["run"]["stopped_threads"] == (mode == "exact")
    assert_share(three, three + one, 0.75, weight=3)
    assert report["metrics"]["cpu_clock"] == pytest.approx(report["run"]["cpu_ns"], rel=0.03), STATISTICAL


@pytest.mark.parametrize("words, text", [
    ("-e page_fault", "did you mean page_faults"), ("-s snapshots", "time, snapshot or roofline"), ("--period 5", "goes with -e"),
    ("-e faults --period 0", "--period"), ("-e faults --stacks exact", "--stacks exact"), ("-e faults:u,cs:k", ":u and :k"),
    ("-e cs:u", "cannot sample context_switches"),
])
def test_bad_input(sear, words, text):
    assert text in sear.error("record", *words.split(), "touch", "ran", status=125)
    assert not list(sear.folder.iterdir())


def test_other_events_are_not_merged(sear):
    for name, words in {"a": "-e faults", "b": "-e faults --period 3", "c": "-e faults,cpu_clock"}.items():
        sear.run("record", "-o", f"{name}.sear", *words.split(), "true")
    sear.run("merge", "a.sear", "a.sear", "-o", "sum.sear")
    for other in ("b.sear", "c.sear"):
        assert "other events" in sear.error("merge", "a.sear", other, "-o", "sum.sear")


def test_ratios_of_each_function(sear):
    metrics = ["cycles", "instructions", "llc_misses", "llc_references", "branch_misses", "branches"]
    made = Recording(**{"description.llc_misses": "L2 cache misses"})
    for metric in metrics:
        made.add("FACT", key="metric", value=metric)
    module = made.add("MODS", path="/bin/app")
    for name, weight, counts in [("fast", 60, [1000, 3000, 1, 100, 0, 50]), ("slow", 39, [3000, 1500, 49, 100, 10, 50]),
                                 ("rare", 1, [1000, 500, 0, 0, 0, 0])]:
        made.sample([made.location((made.function(module, name), 1))], weight)
        made.samples[-1].update(zip(metrics, counts))
    made.save(sear)
    keys = ("ipc", "cache_miss_rate", "branch_miss_rate")
    assert [[row[key] for key in keys] for row in sear.report()["rows"]] == [[3, 0.01, 0], [0.5, 0.49, 0.2], [0.5, None, None]]
    assert [row["ipc"] for row in csv.DictReader(io.StringIO(sear.run("report", "-f", "csv").stdout))] == ["3.0000", "0.5000", "0.5000"]
    head, table = sear.run("report", env={"COLUMNS": "80"}).stdout.split("\n\n")
    assert "1.00 instructions per cycle; 25.0% of cache requests miss (L2 cache misses); 10.0%" in " ".join(head.split())
    assert [line.split()[3:-1] for line in table.splitlines()[2:]] == [["0.50", "49.0%", "20.0%", "slow"], ["rare"]]
