"""Counts on AArch64 and RISC-V whose answers follow from tests/programs/translated, or from a native run in the same machine."""

import functools
import shutil
import tempfile
from pathlib import Path

import pytest
from guest import Job, on_each_target, run_jobs
from harness import PROGRAMS, need, tool
from test_count_answers import spin, spinning_stacks, tree

COUNT = "sear count --engine translator -o count.sear"
SPREAD = {"threads": (100000, 80, 0), "forks": (1000, 9, 0), "spawns": (1000, 3, 0), "execs": (1000, 3, 0),
          "interrupted": (1000, 2, 0), "killed": (1000, 1, 137)}
HELD = ["interrupted", "generated", "bad_calls", "forged"]
VECTOR_BITS = 256


def built_by_go(target, folder):
    need("go")
    program = Path(tempfile.mkdtemp(dir=folder)) / "growing"
    tool("env", f"GOARCH={target.replace('aarch', 'arm')}", "go", "build", "-o", program, PROGRAMS / "translated/growing.go")
    return program


def programs_for(target, folder):
    protection = ["-mbranch-protection=standard"] * (target == "aarch64")
    # A newer compiler's C++ library needs a newer C library than the AArch64 guest has.
    linking = "-static" if target == "aarch64" else "-static-libstdc++"
    return {"spread": ("translated/spread.c", *protection), "static": ("translated/spread.c", "-static"),
            "throws": ("translated/throws.cpp", linking, *protection), "held": ("translated/held_registers.c",),
            "timers": ("translated/timers.c",), "growing": built_by_go(target, folder)}


@pytest.fixture(scope="module")
def outcomes(shared_folder):
    commands = {way: f"{COUNT} /usr/bin/spread {way}" for way in [*SPREAD, "storm", "recursion", "jumps", "overflows", "switches", "regions"]}
    commands |= {f"held_{way}": f"{COUNT} held {way}" for way in HELD} | {f"native_{way}": f"held {way}" for way in HELD}
    commands |= {"static": f"{COUNT} static forks", "throws": f"{COUNT} throws", "inner": f"{COUNT} --region inner spread regions",
                 "hermetic": f"{COUNT} --hermetic timers files", "hermetic_again": f"{COUNT} --hermetic timers files",
                 "goroutines": f"{COUNT} --contexts function growing"}
    jobs = {name: Job(command, seconds=10) for name, command in commands.items()}
    return functools.cache(lambda target: run_jobs(target, shared_folder, programs_for(target, shared_folder), jobs, vector_bits=VECTOR_BITS))


@pytest.fixture
def count(sear, outcomes, target):
    def report_of(job, status=0):
        outcome = outcomes(target)[job]
        assert outcome.status == status, outcome.text("stderr")
        shutil.copy(outcome.folder / "count.sear", sear.folder)
        report = sear.report("count.sear")
        report["notes"] = [note for note in report["notes"] if "code without names" not in note]
        report.printed = outcome.text("stdout")
        assert not report["incomplete"] and sum(sear.stacks("count.sear").values()) == report["total"]
        return report

    return report_of


def tree_on(target, n):
    calls, cost = tree(n)
    return calls, cost + 3 * (calls // 2) * (target == "riscv64")


@on_each_target
@pytest.mark.parametrize("way", SPREAD)
def test_threads_processes_and_signals(count, way):
    rounds, calls, status = SPREAD[way]
    report = count(way, status)
    assert [report.row("spin")[key] for key in ["self", "total", "calls"]] == [spin(rounds, calls), spin(rounds, calls), calls]
    assert report["notes"] == []


@on_each_target
def test_a_static_program(sear, count):
    count("static")
    assert spinning_stacks(sear) == {("forks", "spin"): spin(1000, 9)}


@on_each_target
def test_a_call_through_a_stub_is_a_call_of_its_target(sear, count):
    count("forks")
    callees = sear.report("count.sear", "--callees", "forks")
    assert [row["calls"] for row in callees["rows"] if row["name"].lstrip("_") in ["fork", "libc_fork"]] == [7]


@on_each_target
def test_signals_at_any_instruction(count, target):
    report = count("storm")
    rounds, signals = map(int, report.printed.split())
    calls, cost = tree_on(target, 15)
    assert (report.row("tree")["calls"], report.row("tree")["self"]) == (calls * rounds, cost * rounds)
    assert (report.row("ping")["self"], report.row("pong")["self"]) == (201 * rounds, 198 * rounds)
    assert (report.row("spin")["self"], report.row("on_signal")["calls"]) == (spin(10, signals) + spin(10001, rounds), signals)
    assert not report.says("matched no call")


@on_each_target
def test_recursion_and_tail_calls_count_once(count, target):
    report = count("recursion")
    calls, cost = tree_on(target, 20)
    assert [report.row("tree")[key] for key in ["calls", "self", "total"]] == [calls, cost, cost]
    assert [report.row("ping")[key] for key in ["calls", "self", "total"]] == [1000, 2001, 2001 + 1998]
    assert [report.row("pong")[key] for key in ["calls", "self", "total"]] == [999, 1998, 1998]


@on_each_target
@pytest.mark.parametrize("way", ["jumps", "overflows"])
def test_longjmp_closes_the_calls_that_it_leaves(sear, count, way):
    assert not count(way).says("matched no call")
    assert spinning_stacks(sear) == {(way, "spin"): spin(1000)}


@on_each_target
def test_an_exception_closes_the_calls_that_it_leaves(sear, count):
    assert count("throws", 114).row("thrower(int)")["calls"] == 4
    assert [stack[-3:] for stack in sear.stacks("count.sear") if stack[-1] == "afterwards()"] == [("main", "catcher()", "afterwards()")]


@on_each_target
def test_a_coroutine_keeps_its_calls(sear, count):
    report = count("switches")
    stacks = {tuple(name for name in stack if "context" not in name and "libc.so" not in name): cost
              for stack, cost in spinning_stacks(sear).items()}
    assert stacks == {("switches", "spin"): spin(1000, 4), ("switches", "in_coroutine", "spin"): spin(100, 3)}
    assert report.row("in_coroutine")["calls"] == 1 and report["notes"] == []


@on_each_target
def test_goroutines_keep_their_calls_when_their_stacks_move(sear, count):
    assert count("goroutines").row("main.work")["calls"] == 8
    assert {stack[-3:] for stack in sear.stacks("count.sear") if stack[-1] == "main.spin"} == {("main.main.func1", "main.work", "main.spin")}


@on_each_target
def test_marked_regions(count):
    assert {region["name"]: region["total"] for region in count("regions")["regions"]} == {"loop": 2 + spin(7), "outer part": 5 + spin(7)}


@on_each_target
def test_a_function_as_the_region(sear, count):
    assert count("regions").row("inner")["total"] == count("inner")["total"]
    assert spinning_stacks(sear) == {("regions", "inner", "spin"): spin(100, 2)}


@on_each_target
def test_hermetic_clocks_and_timers(count):
    first, second = count("hermetic"), count("hermetic_again")
    assert first.printed.splitlines()[0] == "ready 0 1, 24 bytes, ticks 1 1 3, 6 ms left, 0 signals at 64 ms"
    assert (first.printed, first["total"]) == (second.printed, second["total"])


@on_each_target
def test_a_handler_sees_the_programs_registers_and_the_vectors_last(outcomes, count, target):
    # SVE has 32 vectors, and 16 predicates of an eighth of that length.
    size = VECTOR_BITS // 8 * (34 if target == "aarch64" else 32)
    expected = f"200 signals, 0 wrong places, 0 wrong registers, {size} bytes of vectors\n"
    assert outcomes(target)["native_interrupted"].text("stdout") == count("held_interrupted").printed == expected


@on_each_target
def test_code_that_the_program_writes(outcomes, count, target):
    assert outcomes(target)["native_generated"].text("stdout") == count("held_generated").printed == "210\n210\n"


@on_each_target
def test_calls_to_what_is_no_code_fault_there(outcomes, count, target):
    native = outcomes(target)["native_bad_calls"].text("stdout")
    assert count("held_bad_calls").printed == native and native.count("address +0, pc +0") == 4


@on_each_target
def test_a_forged_return_address_ends_the_program(outcomes, count, target):
    if target != "aarch64":
        pytest.skip("only AArch64 signs return addresses")
    native = outcomes(target)["native_forged"].status
    assert native < 0
    count("held_forged", 128 - native)
