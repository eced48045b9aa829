"""The real sear on AArch64 and RISC-V, with the PMU that QEMU emulates. Recordings are read on this machine."""

import json

import pytest
from guest import Job, run_jobs

LOOP = 200_000_000
SPLIT = 80_000_000
TWELVE = ",".join(["instructions"] * 12)
SHAPES = {
    "on_own_stack": ["_start", "main", "on_own_stack", "raise", "handler", "burn"],
    "on_alternate_stack": ["_start", "main", "on_alternate_stack", "raise", "handler", "burn"],
    "deep": ["_start", "main", "deep", "recurse", "burn"],
    "coroutine": ["flat", "burn"],
    "library_calls": ["_start", "main", "library_calls"],
}
# GCC 12 for RISC-V emits unwind data only on request.
FLAGS = {"aarch64": ["-mbranch-protection=standard"], "riscv64": ["-fasynchronous-unwind-tables"]}
FLAGS["x60"] = FLAGS["riscv64"]
SNAPSHOT = "sear record -s snapshot -r 2000 counted"


def jobs_for(machine):
    # Without sscofpmf, the counters cannot leave out the kernel, which takes more rights.
    paranoid = 1 if machine == "x60" else 2
    jobs = {
        "loop": Job(f"sear stat -o stat.sear -e cycles,instructions,branches counted loop {LOOP}", paranoid=paranoid),
        "snapshot": Job(f"{SNAPSHOT} split {SPLIT}", paranoid=paranoid),
        "list": Job("sear list --format json", paranoid=paranoid),
        "doctor": Job("sear doctor --format json"),
    }
    if machine != "riscv64":
        jobs["twelve"] = Job(f"sear stat -o stat.sear -e {TWELVE} counted loop {LOOP}", paranoid=paranoid)
    if machine == "x60":
        return jobs | {"refused": Job("sear stat -o stat.sear counted loop 1000"),
                       "never": Job("sear stat -o stat.sear -e l2_miss counted loop 1000", paranoid=1)}
    if machine == "aarch64":
        jobs["machine"] = Job("beside sear record --all -d 0.1", user=0)
        jobs["machine_refused"] = Job("sear record --all -d 0.1")
        jobs["no_perf"] = Job("sear record shapes deep 40", paranoid=3)
        jobs["spellings"] = Job(f"sear stat -o stat.sear -e r08,INST_RETIRED,armv8_pmuv3/event=0x8/ counted loop {SPLIT}")
    return jobs | {name: Job(f"sear record -r 4000 shapes {name} 40") for name in SHAPES} | {
        "family": Job(f"sear stat -o stat.sear counted family {SPLIT}"),
        "family_snapshot": Job(f"{SNAPSHOT} family {SPLIT}"),
        "deep_snapshot": Job(f"sear record -s snapshot -r 1000 counted deep_split {3 * SPLIT}"),
        "frame_pointers": Job("sear record -r 4000 bare flat 30"),
        "count": Job(f"sear count --engine pmu -o count.sear counted loop {LOOP}"),
        "killed_count": Job(f"cut_short count.sear.partial sear count --engine pmu -o count.sear counted loop {1000 * LOOP}"),
        "forbidden": Job("sear stat -o stat.sear counted sleeps 10", paranoid=3),
        "overflows": Job("overflows", seconds=10),
    }


@pytest.fixture(scope="session")
def outcomes(shared_folder):
    known = {}

    def of(machine):
        if machine not in known:
            programs = {"beside": ("beside.c",), "cut_short": ("cut_short.c",), "overflows": ("overflows.c",),
                        "counted": ("counted.c", "-g", *FLAGS[machine]), "shapes": ("shapes.c", *FLAGS[machine]),
                        "bare": ("shapes.c", "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")}
            known[machine] = run_jobs(machine, shared_folder, programs, jobs_for(machine))
        return known[machine]

    return of


class Guest:
    def __init__(self, machine, sear, outcomes):
        self.machine, self.sear, self.outcomes = machine, sear, outcomes

    def outcome(self, job):
        outcome = self.outcomes[job]
        assert outcome.status == 0, outcome.text("stderr")
        return outcome

    def recording(self, job):
        return next(self.outcome(job).folder.glob("*.sear"))

    def report(self, job, *words):
        return self.sear.report(self.recording(job), *words)

    def printed(self, job):
        return json.loads(self.outcome(job).text("stdout"))

    def leader(self):
        """What must take a snapshot's samples. The RISC-V CPU of some QEMU releases, such as 10.0.11 to 10.0.13, has Sscofpmf
        but drops the write to `sie` that enables its interrupt. So a program of its own finds out whether one arrives."""
        interrupts = self.printed("overflows")
        assert interrupts or self.machine == "riscv64"
        return "cycles" if interrupts else "cpu_clock"

    def assert_counted(self, count, expected):
        """QEMU 7's RISC-V counters include the kernel whatever is asked, and so the cost of sampling."""
        assert 0.92 * expected <= count <= (1.08 if self.machine == "aarch64" else 1.2) * expected

    def assert_one_instruction_a_cycle(self, ipc):
        """At an overflow, Linux stops all RISC-V counters, takes the sample, and sets the leader anew. QEMU 7 counts
        from the moment that a counter was last set, stopped or not, so only the others include that work. It is about
        10,000 instructions, or 2% of a snapshot's period, and this allows twice that."""
        assert 0.98 <= ipc <= (1.04 if self.machine == "riscv64" else 1.02)

    def share_with(self, job, names):
        stacks = self.sear.stacks(self.recording(job))
        return sum(cost for stack, cost in stacks.items()
                   if all(name in frames for frames in [iter(stack)] for name in names)) / sum(stacks.values())


@pytest.fixture
def guest(request, sear, outcomes):
    return Guest(request.param, sear, outcomes(request.param))


def on(*machines):
    """Each machine boots once, so its tests stay in one process."""
    return pytest.mark.parametrize("guest", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in machines],
                                   indirect=True)


everywhere = on("aarch64", "riscv64", "x60")
with_interrupts = on("aarch64", "riscv64")


@everywhere
def test_stat_counts_a_known_loop(guest):
    report = guest.report("loop")
    for name in ("instructions", "cycles"):
        assert report.row(name)["value"] == pytest.approx(LOOP, rel=0.01)
        assert report.row(name)["source"] == "pmu"
    assert report.row("instructions")["info"] == pytest.approx(1, rel=0.01)
    assert report.row("branches")["value"] is None and report.says("no such event")


@on("aarch64", "x60")
def test_twelve_copies_of_an_event_take_turns_and_are_scaled(guest):
    report = guest.report("twelve")
    rows = [row for row in report["rows"] if row["name"] == "instructions"]
    assert [row["value"] for row in rows] == pytest.approx([LOOP] * 12, rel=0.02)
    assert min(row["scaling"] for row in rows) > 1.5
    assert report.says("estimates") and guest.outcome("twelve").text("stderr").count("~") > 12


@with_interrupts
def test_stat_includes_threads_and_children(guest):
    assert guest.report("family").row("instructions")["value"] == pytest.approx(3 * SPLIT, rel=0.02)


@everywhere
def test_a_snapshot_splits_three_to_one(guest):
    report = guest.report("snapshot")
    assert report.whole_share() >= 0.99 and guest.share_with("snapshot", ["_start", "main", "split"]) >= 0.95
    for name, share in [("three", 0.75), ("one", 0.25)]:
        row = report.row(name)
        assert row["self"] / report["total"] == pytest.approx(share, abs=0.04)
        guest.assert_counted(row["instructions"], share * SPLIT)
        guest.assert_counted(row["cycles"], share * SPLIT)
        guest.assert_one_instruction_a_cycle(row["ipc"])
    hottest_line = guest.report("snapshot", "--by", "line")["rows"][0]
    assert hottest_line["file"].endswith("counted.c") and hottest_line["cycles"] == report.row("three")["cycles"]


@with_interrupts
def test_cycles_take_the_samples_where_they_can(guest):
    report = guest.report("snapshot")
    assert report["run"]["event"] == guest.leader()
    assert bool(report.says("cannot interrupt")) == (guest.leader() != "cycles")


@with_interrupts
def test_a_snapshot_follows_threads_and_children(guest):
    """The AArch64 kernel is too old to inherit the group, and the RISC-V one is not."""
    report = guest.report("family_snapshot")
    assert report.says("cannot hand counters on") == (guest.machine == "aarch64")
    threads = guest.report("family_snapshot", "--by", "thread")["rows"]
    assert len(threads) == 3
    for thread in threads:
        guest.assert_counted(guest.report("family_snapshot", "--thread", str(thread["tid"])).row("loop")["instructions"], SPLIT)


@with_interrupts
def test_deep_stacks_keep_their_counters(guest):
    report = guest.report("deep_snapshot")
    assert report.whole_share() >= 0.9
    guest.assert_counted(report.row("three")["instructions"], 0.75 * 3 * SPLIT)
    guest.assert_counted(report.row("one")["instructions"], 0.25 * 3 * SPLIT)


@with_interrupts
@pytest.mark.parametrize("shape", SHAPES)
def test_whole_stacks(guest, shape):
    # With one CPU, the stacks that need stops are cut until sear has had its turn.
    least = 0.7 if shape in ("deep", "on_alternate_stack") else 0.93
    assert guest.report(shape).whole_share() >= least and guest.share_with(shape, SHAPES[shape]) >= least


@with_interrupts
def test_stubs_have_names(guest):
    assert guest.share_with("library_calls", ["library_calls", "strlen@plt"]) > 0


@with_interrupts
def test_frame_pointer_steps_are_marked_as_inferred(guest):
    chain = ["[inferred stack]", "_start", "main", "flat", *["burn_ms"] * (guest.machine == "riscv64"), "burn"]
    assert guest.share_with("frame_pointers", chain) >= 0.9


@with_interrupts
def test_count_by_the_counter_is_labelled(guest):
    report = guest.report("count")
    assert report["kind"] == "count" and report["total"] == pytest.approx(LOOP, rel=0.01)
    assert report.says("not exact")


@with_interrupts
def test_a_killed_count_by_the_pmu_keeps_its_total_so_far(guest):
    report = guest.sear.report(guest.outcome("killed_count").folder / "count.sear.partial")
    assert report["incomplete"] and 0 < report["total"] < 1000 * LOOP


@with_interrupts
def test_a_kernel_that_forbids_counting_leaves_what_every_process_has(guest):
    report = guest.report("forbidden")
    assert report.row("cycles")["value"] is None and report.says("perf_event_paranoid=2")
    assert report.row("context_switches")["value"] >= 10 and report.row("page_faults")["source"] == "rusage"


@with_interrupts
def test_list_and_doctor(guest):
    names = [event["name"] for event in guest.printed("list")["events"]]
    assert {"cycles", "instructions", "page_faults"} <= set(names) and "branches" not in names
    checks = {check["name"]: check for check in guest.printed("doctor")["checks"]}
    assert checks["counters"]["works"] and checks["deep_stacks"]["works"] and not checks["topdown"]["works"]
    assert checks["snapshots"]["detail"].startswith(f"{guest.leader()} takes the samples")


@on("aarch64")
def test_raw_codes_and_the_kernels_names(guest):
    report = guest.report("spellings")
    for name in ("r08", "INST_RETIRED", "armv8_pmuv3/event=0x8/"):
        assert report.row(name)["value"] == pytest.approx(SPLIT, rel=0.01)


@on("x60")
def test_an_x60_without_interrupts_falls_back_to_the_timer(guest):
    """Its u_mode_cycle is tried first. QEMU accepts that event, but never runs it."""
    report = guest.report("snapshot")
    assert report["run"]["event"] == "cpu_clock" and report.says("cannot interrupt")
    events = {event["name"]: event["description"] for event in guest.printed("list")["events"]}
    assert "u_mode_cycle" in events and "l2_miss" in events["llc_misses"]


@on("x60")
def test_an_event_that_never_runs_is_not_counted(guest):
    row = guest.report("never").row("l2_miss")
    assert row["value"] is None and "never" in row["obstacle"]


@on("x60")
def test_counters_that_cannot_leave_out_the_kernel_name_the_remedy(guest):
    assert guest.report("refused").row("cycles")["obstacle"].endswith("perf_event_paranoid=1")
    checks = {check["name"]: check for check in guest.printed("doctor")["checks"]}
    assert checks["counters"]["remedy"] == "sudo sysctl kernel.perf_event_paranoid=1"


@on("aarch64")
def test_the_whole_machine_includes_what_ran_before(guest):
    assert guest.share_with("machine", ["_start", "main", "in_the_background", "burn"]) > 0.5
    assert "sear" in " ".join(guest.report("machine", "--by", "thread").names())
    refused = guest.outcomes["machine_refused"]
    assert refused.status == 125 and "perf_event_paranoid=0" in refused.text("stderr")


@on("aarch64")
def test_timers_stand_in_where_the_kernel_forbids_perf_events(guest):
    assert guest.share_with("no_perf", SHAPES["deep"]) > 0.9 and guest.report("no_perf").says("timers inside")


def test_the_default_rate_yields_to_the_kernels_limit(sear, shared_folder):
    lower = "echo 500 >/proc/sys/kernel/perf_event_max_sample_rate"
    outcomes = run_jobs("aarch64", shared_folder, {}, {"lower": Job(["sh", "-c", lower], user=0), "record": Job("sear record true")},
                        packages=["shell"])
    assert outcomes["record"].status == 0, outcomes["record"].text("stderr")
    assert sear.report(outcomes["record"].folder / "profile.sear")["run"]["rate_hz"] == 500
