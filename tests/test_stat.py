"""sear stat, list and doctor on this machine, with or without hardware counters. tests/cross has a PMU."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from format_writer import Recording, columns, framed
from harness import PATIENCE, ROOT, STATISTICAL, Report, need, need_root, tool, wait_until

HARDWARE = ["cycles", "instructions", "llc_references", "llc_misses", "branches", "branch_misses",
            "stalled_cycles_backend", "stalled_cycles_frontend"]
SOFTWARE = ["cpu_clock", "cpu_migrations", "page_faults", "context_switches"]
RESOURCES = ["wall_time", "user_time", "system_time", "peak_memory"]
SOURCES = Path("/sys/bus/event_source/devices")
HAS_PMU = (SOURCES / "cpu").exists() or any(SOURCES.glob("*/cpus"))
without_pmu = pytest.mark.skipif(HAS_PMU, reason="this machine has hardware counters")


@pytest.fixture(scope="module")
def counted(build):
    return build("counted.c", "-g")


def stat(sear, *words, **options):
    return Report(json.loads(sear.run("stat", "--format", "json", *words, **options).stderr))


def value(report, name):
    return report.row(name)["value"]


def save_totals(sear, name, *runs, **facts):
    """Each run is {counter: value or (value, enabled, running)}."""
    made = Recording(kind="stat", metric="", runs=len(runs), exit_status=0, **facts)
    text = lambda string: made.strings.setdefault(string, len(made.strings))  # noqa: E731
    rows = [dict(zip(["name", "source", "run", "value", "enabled_ns", "running_ns"],
                     [text(counter), text("pmu"), run, *(total if isinstance(total, tuple) else (total, 1, 1))]))
            for run, totals in enumerate(runs) for counter, total in totals.items()]
    (sear.folder / name).write_bytes(framed([*made.chunks()[:-1], ("CNTR", columns(rows)), ("DONE", b"")]))


def test_the_usual_table(sear, counted):
    done = sear.run("stat", counted, "loop", "1000")
    lines = done.stderr.split("\n\n")[-1].splitlines()
    assert done.stdout == "" and not list(sear.folder.iterdir())
    assert lines[0].split() == ["Counter", "Value", "Info", "Scaling", "Description"]
    assert [line.split()[0] for line in lines[1:]] == HARDWARE + SOFTWARE + RESOURCES


def test_faults_and_memory_of_all_threads(sear, counted):
    few, many = (stat(sear, counted, "faults", pages) for pages in ("4", "4004"))
    assert value(many, "page_faults") - value(few, "page_faults") == pytest.approx(4000, abs=20)
    assert 4000 * 4096 <= value(many, "peak_memory")
    assert value(many, "user_time") + value(many, "system_time") == pytest.approx(value(many, "cpu_clock"), rel=0.2, abs=1e7)


@pytest.mark.timing
def test_an_ordinary_user_gets_true_context_switches(sear, counted):
    report = stat(sear, "sh", "-c", f"{counted} sleeps 100; {counted} sleeps 100")
    assert 200 <= value(report, "context_switches") < 400 and value(report, "wall_time") > 1e8, STATISTICAL


@pytest.mark.timing
@pytest.mark.parametrize("as_root", [False, True])
def test_migrations(sear, counted, as_root):
    if len(os.sched_getaffinity(0)) < 2 or (os.cpu_count() > 32 and not as_root):
        pytest.skip("this takes 2 to 32 CPUs")
    if as_root:
        need_root("count in the kernel")
    assert 1000 <= value(stat(sear, counted, "migrations", "1000", as_root=as_root), "cpu_migrations") <= 1010, STATISTICAL


def test_a_set_uid_program_is_said_to_be_missed(sear, counted):
    need_root("make a set-uid program")
    shutil.copy(counted, sear.folder / "privileged").chmod(0o4755)
    assert stat(sear, "sh", "-c", "./privileged loop 2000000000").says("set-uid")
    assert not stat(sear, counted, "loop", "2000000000").says("set-uid")


@pytest.mark.timing
@pytest.mark.parametrize("as_root", [False, True])
def test_agreement_with_perf_stat(sear, counted, as_root):
    """sear counts perf counting the program, so the difference between two sizes of work is the same for both."""
    need("perf")
    if as_root:
        need_root("count in the kernel")
    names = {"cycles": "cycles", "instructions": "instructions", "branches": "branches", "cpu-clock": "cpu_clock",
             "page-faults": "page_faults", "context-switches": "context_switches", "cpu-migrations": "cpu_migrations"}

    def both(size):
        work = f"{counted} faults {size * 4000}; {counted} sleeps {size * 100}"
        ours = stat(sear, "-e", ",".join(names), "perf", "stat", "-x,", "-o", "perf.csv", "-e", ",".join(names),
                    "sh", "-c", work, as_root=as_root)
        rows = [line.split(",") for line in (sear.folder / "perf.csv").read_text().splitlines() if "," in line]
        return ours, {names[row[2].removesuffix(":u")]: float(row[0]) * (1e6 if row[1] == "msec" else 1)
                      for row in rows if not row[0].startswith("<")}

    (ours_small, theirs_small), (ours_large, theirs_large) = both(1), both(5)
    # For an ordinary user, perf shows 0 for what happens in the kernel.
    compared = set(theirs_large) - ({"context_switches", "cpu_migrations"} if ours_large["user_mode_only"] else set())
    assert {"page_faults", "cpu_clock"} <= compared
    for name in compared:
        slack = {"cpu_clock": 2e7, "context_switches": 60, "cpu_migrations": 20}.get(name, 50)
        assert value(ours_large, name) - value(ours_small, name) == \
            pytest.approx(theirs_large[name] - theirs_small[name], rel=0.03, abs=slack), f"{STATISTICAL}: {name}"


@without_pmu
def test_without_a_pmu_one_line_says_so(sear):
    report = stat(sear, "true")
    assert [value(report, name) for name in HARDWARE] == [None] * 8 and value(report, "page_faults") > 0
    assert sum("no hardware counters" in note for note in report["notes"]) == 1 and report.says("--exact")
    assert "no hardware counters" in sear.error("stat", "--topdown", "touch", "ran", status=125)
    assert "no hardware counters" in sear.error("count", "--engine", "pmu", "-o", "x.sear", "touch", "ran", status=125)
    assert "no hardware counters" in sear.error("record", "-e", "cycles", "touch", "ran", status=125)
    assert not list(sear.folder.iterdir())


def test_exact_fills_instructions_and_branches(sear, counted):
    small, large = (stat(sear, "--exact", "--repeat", "2", counted, "loop", size) for size in ("1000000", "3000000"))
    assert value(large, "instructions") - value(small, "instructions") == 2_000_000
    assert value(large, "branches") - value(small, "branches") == 1_000_000
    assert large.row("instructions")["source"] == large.row("branches")["source"] == "translator"


def test_an_exact_run_that_ends_otherwise_is_not_used(sear):
    report = stat(sear, "--exact", "sh", "-c", "mkdir once 2>/dev/null")
    assert report.row("instructions")["source"] == "pmu" and report.says("status 1, not 0")


def test_a_blocked_system_call_leaves_what_every_process_has(sear, build, counted):
    wrapper = [build("refuse.c"), "perf_event_open"]
    report = stat(sear, counted, "faults", "1000", wrapper=wrapper)
    assert value(report, "page_faults") >= 1000 and report.row("page_faults")["source"] == "rusage"
    checks = json.loads(sear.run("doctor", "-f", "json", wrapper=wrapper).stdout)["checks"]
    assert not checks[0]["works"] and "perf_event_open" in checks[0]["detail"]


def test_repeats_start_alike(sear):
    (sear.folder / "input").write_text("line\n")
    with open(sear.folder / "input") as file:
        done = sear.run("stat", "--repeat", "3", "-o", "runs.sear", "sh", "-c", "cat; grep ^SigIgn /proc/self/status", stdin=file)
    alone = subprocess.check_output(["grep", "^SigIgn", "/proc/self/status"], text=True)
    assert done.stdout == f"line\n{alone}" * 3 and "±" in done.stderr
    assert sear.report().row("wall_time")["runs"] == 3


def test_a_run_that_ends_otherwise_is_left_out_of_the_mean(sear):
    report = stat(sear, "--repeat", "5", "sh", "-c", "mkdir a 2>/dev/null || mkdir b 2>/dev/null", status=1)
    assert report.row("wall_time")["runs"] == 2 and report.says("run 3 of 5")


def test_an_interrupt_ends_the_repeats(sear):
    process = sear.start("stat", "--repeat", "1000", "sh", "-c", "trap 'exit 0' INT; touch began; sleep 0.05")
    wait_until((sear.folder / "began").exists)
    process.send_signal(signal.SIGINT)
    assert "Repeating ended" in process.communicate(timeout=PATIENCE)[1]


def test_arguments_reach_the_program_intact(sear):
    words = ["", "a b", "'quoted'", '"', "--repeat", "$HOME", "\n"]
    assert sear.run("stat", "printf", "[%s]", *words).stdout == "".join(f"[{word}]" for word in words)


def test_a_crash_keeps_its_counts(sear, counted):
    report = stat(sear, counted, "crash", "1000", status=139)
    assert value(report, "page_faults") > 10 and report["run"]["exit_status"] == 139


@pytest.mark.parametrize("words, status, text", [
    ("-d ./app", 125, "--duration cannot be './app'"),
    ("-e Page_Fualts true", 125, "did you mean page_faults"), ("-e CYCLE:u true", 125, "did you mean cycles"),
    ("-e cache-miss true", 125, "llc_misses"), ("-e , true", 125, "empty"), ("-e ../x/y/ true", 125, "no event"),
    (f"-e {'cs,' * 300} true", 125, "at most"), ("--repeat 0 true", 125, "--repeat"), ("-o x.svg true", 125, ".sear"),
    ("-o /no/such.json true", 125, "No such file"), ("", 125, "no command"), ("-o x.sear no-such-program", 127, "not found"),
])
def test_bad_input(sear, words, status, text):
    assert text in sear.error("stat", *words.split(), status=status)
    assert not list(sear.folder.iterdir())


def test_events_in_any_spelling(sear):
    report = stat(sear, "-e", "PAGE-FAULTS, faults:U,", "-e", "Task_Clock,r01c2", "true")
    assert report.names() == ["page_faults", "page_faults:u", "cpu_clock", "r01c2", *RESOURCES]


def test_machine_formats_ignore_the_locale(sear):
    tool("localedef", "-i", "fr_FR", "-f", "ISO-8859-1", sear.folder / "fr_FR")
    french = {"LOCPATH": str(sear.folder), "LC_ALL": "fr_FR"}
    assert sear.run("stat", "--repeat", "2", "-o", "runs.sear", "printf", "%.1f", "1", env=french).stdout == "1,01,0"
    for kind in ("json", "csv"):
        assert sear.run("report", "-f", kind, env=french).stdout == sear.run("report", "-f", kind).stdout
    sear.run("stat", "-o", "table.csv", "true", env=french)
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO((sear.folder / "table.csv").read_text()))}
    assert rows["page_faults"]["scaling"] == "1.0000" and int(rows["page_faults"]["value"]) > 0


def test_scaling_means_and_ratios(sear):
    save_totals(sear, "made.sear", *[{"cycles": (cycles, 100, 25), "instructions": 8000, "llc_misses": 16, "branches": (0, 100, 0),
                                      "stalled_cycles_backend": 1000, "slots_retiring": 30, "slots_backend": 10}
                                     for cycles in (900, 1000, 1100)])
    report = sear.report()
    assert report["total"] is None and report["unfiltered_total"] is None
    assert [report.row("cycles")[key] for key in ("value", "scaling", "spread", "runs")] == [4000, 4, 400, 3]
    assert [report.row(name)["info"] for name in ("instructions", "llc_misses", "stalled_cycles_backend", "slots_retiring")] == \
        [2, 2, 25, 75]
    assert value(report, "branches") is None and report.row("branches")["scaling"] is None
    for width in (80, 200):
        text = sear.run("report", env={"COLUMNS": str(width)}).stdout
        assert "~4,000" in text and "±10.0%" in text and "not counted" in text
        assert max(map(len, text.splitlines())) <= width


def test_diff_tells_a_change_from_noise(sear):
    def save(name, instructions, cycles):
        save_totals(sear, name, *[{"instructions": instructions + step, "cycles": cycles + 100 * step} for step in range(-2, 3)])

    save("old.sear", 1000, 2000)
    save("new.sear", 1100, 2100)
    diff = Report(json.loads(sear.run("diff", "old.sear", "new.sear", "-f", "json").stdout))
    assert [diff.row("instructions")[key] for key in ("change", "percent", "significant")] == [100, 10, True]
    assert [diff.row("cycles")[key] for key in ("change", "percent", "significant")] == [100, 5, False]
    assert "+10.00%" in sear.run("diff", "old.sear", "new.sear", "--fail-above", "9%", status=1).stdout
    assert "| instructions | 1,000 | 1,100 | +10.00% | yes |" in \
        sear.run("diff", "old.sear", "new.sear", "--fail-above", "11%", "-f", "markdown").stdout


def test_a_limit_that_only_noise_lets_pass_says_so(sear):
    save_totals(sear, "old.sear", {"cycles": 900}, {"cycles": 1100})
    save_totals(sear, "new.sear", {"cycles": 1100}, {"cycles": 1300})
    assert "within its noise of 140.0%" in sear.run("diff", "old.sear", "new.sear", "--fail-above", "5").stdout
    assert "failed, but only because the fall" in sear.run("diff", "new.sear", "old.sear", "--fail-above", "-5", status=1).stdout


def test_diff_does_not_compare_different_modes(sear):
    save_totals(sear, "old.sear", {"instructions": 10}, user_mode_only=1)
    save_totals(sear, "new.sear", {"instructions": 20})
    assert "not compared" in sear.run("diff", "old.sear", "new.sear").stdout
    assert "no counter" in sear.error("diff", "old.sear", "new.sear", "--fail-above", "1")


def test_readers_that_need_stacks_say_so(sear):
    save_totals(sear, "made.sear", {"instructions": 10})
    assert "not added up" in sear.error("merge", "made.sear", "made.sear", "-o", "sum.sear")
    assert "stacks" in sear.error("export", "-f", "svg", "-o", "x.svg")
    assert "report" in sear.error("total", "made.sear")
    for flags in [["--tree"], ["--by", "line"], ["--sort", "total"], ["--match", "a"], ["--min-share", "1"], ["--hide", "a"],
                  ["--callers", "a"], ["--callees", "a"], ["--focus", "a"], ["--ignore", "a"], ["--top", "3"]]:
        assert f"{flags[0]} does not apply to made.sear" in sear.error("report", "made.sear", *flags)
    assert "leave out --metric" in sear.error("report", "made.sear", "--metric", "cycles")
    assert "--top does not apply to made.sear" in sear.error("diff", "made.sear", "made.sear", "--top", "3")


def test_the_released_recording_still_opens(sear):
    fixtures = ROOT / "tests" / "fixtures"
    rows = csv.DictReader(io.StringIO(sear.run("report", "-f", "csv", fixtures / "stat-v1.sear", as_root=True).stdout))
    released = list(csv.DictReader(io.StringIO((fixtures / "stat-v1.csv").read_text())))
    assert [{key: row[key] for key in released[0]} for row in rows] == released


def test_every_listed_event_is_accepted(sear):
    events = json.loads(sear.run("list", "--format", "json").stdout)["events"]
    names = [event["name"] for event in events]
    assert {"cpu_clock", "page_faults", "context_switches"} <= set(names) and all(event["description"] for event in events)
    assert HAS_PMU or "cycles" not in names
    for name in names[:12]:
        assert value(stat(sear, "-e", name, "true"), name) is not None


def test_doctor_agrees_with_what_happens(sear, build):
    def checks(**options):
        return {check["name"]: check for check in json.loads(sear.run("doctor", "-f", "json", **options).stdout)["checks"]}

    found = checks()
    assert found["sampling"]["works"] and found["deep_stacks"]["works"] and found["exact_counts"]["works"]
    assert found["kernel"]["works"] <= sear.profile("true")["run"]["kernel_sampled"]
    assert found["counters"]["works"] == (value(stat(sear, "-e", "cycles", "true"), "cycles") is not None)
    assert checks(wrapper=[build("refuse.c"), "ptrace"], env={"ASAN_OPTIONS": "detect_leaks=0"})["deep_stacks"]["works"]
    assert not checks(wrapper=[build("refuse.c"), "perf_event_open"])["sampling"]["works"]
    assert "$ sudo apt install podman" in sear.run("doctor", env={"PATH": "/nowhere"}).stdout


def test_a_peak_below_that_of_sear_s_own_child_is_labelled(sear):
    assert stat(sear, "true").row("peak_memory")["description"].startswith("At most")
    assert stat(sear, "perl", "-e", "$x = 'x' x 1e8").row("peak_memory")["description"] == "Largest process"
