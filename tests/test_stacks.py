"""Stacks are whole and true, or say that they are not."""

import resource

import pytest
from harness import STATISTICAL, assert_exactly, assert_share, need, need_root

pytestmark = pytest.mark.timing


def holds_in_order(stack, names):
    frames = iter(stack)
    return all(name in frames for name in names)


def share_with(sear, names):
    stacks = sear.sampled_stacks()
    return sum(cost for stack, cost in stacks.items() if holds_in_order(stack, names)) / sum(stacks.values())


WHOLE_STACKS = [
    ("flat", ["_start", "main", "flat", "burn_ms", "burn"]),
    ("deep", ["_start", "main", "deep", "recurse", "burn"]),
    ("huge", ["_start", "main", "huge", "recurse", "burn"]),
    ("big_frame", ["_start", "main", "big_frame", "burn"]),
    ("untouched", ["untouched_array", "burn"]),
    ("on_own_stack", ["_start", "main", "on_own_stack", "raise", "handler", "burn"]),
    ("on_alternate_stack", ["_start", "main", "on_alternate_stack", "raise", "handler", "burn"]),
    ("on_inner_stack", ["_start", "main", "on_inner_stack", "raise", "handler", "burn"]),
    ("forked", ["_start", "main", "forked", "in_child", "burn"]),
    ("threads", ["worker", "burn"]),
    ("coroutine", ["__start_context", "flat", "burn"]),
    ("main_exits_first", ["after_main", "deep", "burn"]),
    ("library_calls", ["_start", "main", "library_calls"]),
    ("clock_calls", ["_start", "main", "clock_calls"]),
]


@pytest.mark.parametrize("shape, chain", WHOLE_STACKS)
@pytest.mark.once
def test_whole_stacks(sear, shapes, shape, chain):
    report = sear.profile(shapes, shape, "1500")
    assert report.whole_share() >= 0.98, STATISTICAL
    # A thinned sample weighs a few percent, and can fall between two calls of the chain's last function.
    assert share_with(sear, chain[-1:]) >= 0.85, STATISTICAL
    whole = [stack for stack in sear.stacks() if chain[-1] in stack and not stack[0].startswith("[")]
    assert whole and all(holds_in_order(stack, chain) for stack in whole)
    assert sum(row["self"] for row in report["rows"]) == report["total"] == sum(report["stacks"].values())


@pytest.mark.once
def test_stacks_stay_whole_around_lost_samples(sear, shapes):
    script = f"{shapes} flat 300; kill -STOP $PPID; {shapes} flat 400; kill -CONT $PPID; {shapes} flat 300"
    # At this rate the largest ring is full within the 400 ms.
    report = sear.profile("-r", "2k", "sh", "-c", script)
    assert report["lost"] > 0
    assert report.whole_share() >= 0.98 and report.unsampled() == pytest.approx(report["lost"], rel=0.2), STATISTICAL


@pytest.mark.parametrize("shape, chain", WHOLE_STACKS)
def test_a_stack_that_is_called_whole_is_true(sear, shapes, shape, chain):
    """Unlike the share of whole stacks, this holds also for a sanitized sear, whose copies are often too slow."""
    sear.run("record", shapes, shape, "300")
    stacks = [stack for stack in sear.stacks() if chain[-1] in stack]
    assert stacks, STATISTICAL
    assert all(holds_in_order(stack, chain) for stack in stacks if not stack[0].startswith("["))


def test_samples_add_up_to_the_cpu_time(sear, shapes):
    report = sear.profile("-r", "2k", shapes, "flat", "500")
    assert 850 <= report.sampled() + report["lost"] <= 1150, STATISTICAL
    assert report["lost"] == 0, STATISTICAL


@pytest.mark.once
def test_two_callers_of_one_deep_recursion(sear, shapes):
    report = sear.profile(shapes, "split", "3000")
    three, one = report.row("caller_three")["total"], report.row("caller_one")["total"]
    assert report.whole_share() >= 0.98, STATISTICAL
    assert_share(three, three + one, 0.75, weight=3)
    assert sear.report("--callers", "recurse").names()[:2] == ["caller_three", "caller_one"], STATISTICAL


def test_outer_frames_belong_to_the_same_moment_as_the_window(sear, shapes):
    sear.run("record", "-r", "4k", shapes, "turns", "1000")
    pairs = {(stack[-4], stack[-2]) for stack in sear.stacks() if stack[0] == "_start" and stack[-1] == "burn"}
    assert_exactly(pairs, {("left_caller", "left_leaf"), ("right_caller", "right_leaf")})


@pytest.mark.once
def test_time_counts_once_in_a_thread_that_is_seldom_deep(sear, shapes):
    report = sear.profile(shapes, "seldom_deep", "3000")
    assert report.whole_share() >= 0.99 and 2700 <= report["total"] <= 3150, STATISTICAL
    assert_share(report.row("recurse")["total"], report.sampled(), 0.1, weight=4)


@pytest.mark.once
def test_a_crowd_of_short_deep_threads_gets_no_more_time_than_it_used(sear, shapes):
    report = sear.profile(shapes, "crowd")
    assert 0.6 * 2000 <= report["total"] + report["lost"] and report["total"] <= report["run"]["cpu_ns"] / 1e6, STATISTICAL
    depths = {stack.count("recurse") for stack in sear.stacks() if "short_deep_worker" in stack and "burn" in stack}
    assert_exactly(depths, {1001})


@pytest.mark.once
def test_a_stack_that_keeps_losing_a_page(sear, shapes):
    report = sear.profile(shapes, "holes", "1500")
    assert report.whole_share() >= 0.98, STATISTICAL
    assert_share(report.row("above_hole")["total"], report.sampled(), 0.5, weight=2)


def test_a_process_that_outlives_the_command(sear, shapes, harm):
    try:
        report = sear.profile("sh", "-c", f"{harm} until_told enough >/dev/null 2>&1 & sleep 0.3")
    finally:
        (sear.folder / "enough").touch()
    assert report.says("1 of its processes ran on")
    assert report["total"] > 50, STATISTICAL
    # The note on cut stacks says "ran on" too.
    assert not sear.profile("sh", "-c", f"{shapes} spawned & wait").says("of its processes ran on")


def test_recursion_has_every_frame(sear, shapes):
    sear.run("record", shapes, "deep", "200")
    depths = {stack.count("recurse") for stack in sear.stacks() if stack[0] == "_start" and "burn" in stack}
    assert_exactly(depths, {2001})


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("kind", ["-static", "-static-pie", "-pie", "-no-pie"])
@pytest.mark.once
def test_linkers(sear, build, linker, kind):
    need(f"ld.{linker}")
    program = build("shapes.c", f"-fuse-ld={linker}", kind, compiler="clang" if linker == "lld" else "gcc")
    report = sear.profile(program, "deep", "1500")
    assert report.whole_share() >= 0.98, STATISTICAL
    assert report.share("main") >= 0.98 and report.share("burn") >= 0.95
    # strlen is reached through a stub in every kind of executable.
    report = sear.profile("-r", "4000", program, "library_calls", "400")
    assert report.whole_share() >= 0.99, STATISTICAL
    assert not [name for name in report.names() if name.startswith("shapes+") and report.share(name) > 0.01], STATISTICAL


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [("-O0",), ("-O3", "-fno-omit-frame-pointer"),
                                   ("-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")])
def test_compiler_settings(sear, build, compiler, flags):
    report = sear.profile(build("shapes.c", *flags, compiler=compiler), "on_own_stack", "300")
    assert report.whole_share() >= 0.98 and report.share("main") >= 0.98, STATISTICAL


def test_frame_pointer_steps_are_marked_as_inferred(sear, build):
    report = sear.profile(build("shapes.c", "-O0", "-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables"),
                          "flat", "300")
    assert report["stacks"]["inferred"] >= 0.97 * report.sampled(), STATISTICAL
    assert share_with(sear, ["[inferred stack]", "_start", "main", "flat", "burn_ms", "burn"]) >= 0.95, STATISTICAL


def test_code_without_unwind_data_is_never_whole(sear, build):
    report = sear.profile(build("shapes.c", "-fno-asynchronous-unwind-tables"), "flat", "300")
    assert report.whole_share() <= 0.02, STATISTICAL
    assert report.says("unwind data")


def test_window_mode_shows_its_cuts(sear, shapes):
    report = sear.profile("--stacks", "window", shapes, "deep", "300")
    assert report["run"]["stopped_threads"] == 0
    assert report.cut_share() >= 0.98, STATISTICAL
    assert report.says("--stacks auto")
    assert share_with(sear, ["[cut stack]", "recurse", "burn"]) >= 0.95, STATISTICAL


def test_an_untouched_array_fits_the_window(sear, shapes):
    assert sear.profile("--stacks", "window", shapes, "untouched").whole_share() >= 0.98, STATISTICAL


def test_exact_mode_stops_a_shallow_thread(sear, shapes):
    report = sear.profile("--stacks", "exact", shapes, "flat")
    assert report["run"]["stopped_samples"] >= 0.95 * report.sampled(), STATISTICAL
    assert 450 <= report["total"] <= 700, STATISTICAL


@pytest.mark.parametrize("mode, stopped", [("auto", 0), ("exact", 2)])
@pytest.mark.once
def test_a_deep_thread_that_blocks_all_signals(sear, shapes, mode, stopped):
    report = sear.profile("--stacks", mode, shapes, "deaf", "1000")
    assert report["run"]["stopped_threads"] == stopped
    deaf = sear.report("--thread", "deaf")
    assert deaf.whole_share() >= 0.98, STATISTICAL
    assert_share(deaf["total"], report.sampled(), 0.5, slack=0.03)


@pytest.mark.parametrize("mode", ["auto", "exact"])
@pytest.mark.once
def test_costly_stacks_are_thinned_and_weighted(sear, shapes, mode):
    report = sear.profile("--stacks", mode, "-r", "4000", shapes, "huge", "1500")
    assert report["run"]["thinned_samples"] >= 0.9 * report.sampled(), STATISTICAL
    assert report.says("less often")
    assert 0.8 * 6000 <= report["total"] <= 1.15 * 6000, STATISTICAL


@pytest.mark.once
def test_children_and_execs(sear, shapes):
    report = sear.profile(shapes, "spawned")
    assert report.whole_share() >= 0.97, STATISTICAL
    assert_share(report.row("deep")["total"], report.sampled(), 1 / 3, slack=0.03)
    assert_share(report.row("big_frame")["total"], report.sampled(), 1 / 3, slack=0.03)
    assert len({row["pid"] for row in sear.report("--by", "thread")["rows"]}) == 2


def test_every_thread_has_a_row(sear, shapes):
    sear.run("record", shapes, "threads")
    assert sear.report("--by", "thread").names().count("worker") == 64, STATISTICAL


def test_kernel_time_is_one_figure_for_an_ordinary_user(sear, shapes):
    report = sear.profile(shapes, "system_calls")
    if report["run"]["kernel_sampled"]:
        pytest.skip("this machine lets every user sample the kernel")
    assert report["run"]["kernel_ns"] > 50e6, STATISTICAL
    assert "kernel (not sampled)" in sear.run("report").stdout


def test_kernel_frames_where_permitted(sear, shapes):
    need_root("sample the kernel")
    report = sear.profile(shapes, "system_calls", as_root=True)
    assert report.whole_share() >= 0.98, STATISTICAL
    assert share_with(sear, ["main", "system_calls", "getppid", "do_syscall_64"]) >= 0.1, STATISTICAL
    assert report.row("do_syscall_64")["module"] == "[kernel]"


@pytest.mark.timing
def test_the_time_of_an_exit_is_in_whole_stacks(sear, build):
    need_root("sample the kernel")
    report = sear.profile("sh", "-c", f"{build('big_exit.c')}; sleep 0.05", as_root=True)
    # Older kernels keep the timer going while they free the memory.
    exiting = [row["total"] for row in report["rows"] if row["name"] in ["[process exit]", "exit_mmap"]]
    assert 0.02 <= sum(exiting) / report["total"] <= 0.6, STATISTICAL
    assert report.whole_share() >= 0.99, STATISTICAL
    run = report["run"]
    assert report["total"] * run["period_ns"] == pytest.approx(run["user_ns"] + run["kernel_ns"], rel=0.05), STATISTICAL


@pytest.mark.once
def test_little_locked_memory(sear, shapes):
    report = sear.profile(shapes, "deep", "1500", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
    assert report.whole_share() >= 0.98, STATISTICAL


@pytest.mark.once
def test_deep_stacks_of_time_in_the_kernel(sear, shapes):
    need_root("sample the kernel")
    report = sear.profile(shapes, "deep_system_calls", as_root=True)
    assert report.whole_share() >= 0.97, STATISTICAL
    assert share_with(sear, ["main", "recurse", "getppid", "do_syscall_64"]) >= 0.1, STATISTICAL


def test_a_process_that_may_not_be_read_gives_cut_stacks_and_the_reason(sear, shapes):
    report = sear.profile(shapes, "secret", "300")
    assert report.cut_share() >= 0.9, STATISTICAL
    assert report.says("may not read")


def test_forbidden_ptrace_gives_cut_stacks_and_the_reason(sear, shapes, build):
    sear.run("record", "--stacks", "exact", shapes, "deep", "300", wrapper=[build("refuse.c"), "ptrace"],
             env={"ASAN_OPTIONS": "detect_leaks=0"})  # for a sanitized sear, whose own check needs ptrace
    report = sear.report()
    assert report.cut_share() >= 0.98, STATISTICAL
    assert report.says("could not stop")
