"""Counts against a single-stepping oracle, address by address."""

from collections import Counter

import pytest
from harness import PROGRAMS, tool
from random_programs import random_program
from translated import count, natively, needs_translator

pytestmark = needs_translator

# Far from the code cache, the translator must lend registers to reach data.
PLACES = {"near": "0x400000", "far": "0x80000000000"}
MODES = {"counters": [], "events": ["--contexts", "instruction"]}


def link(sear, source, place):
    program = sear.folder / "program"
    tool("gcc", "-nostdlib", "-static", f"-Wl,-Ttext-segment={PLACES[place]}", source, "-o", program)
    return program


def assert_same_as_stepped(sear, build, *words, status):
    stepped = natively(sear, build("translated/step.c"), *words)
    assert stepped.returncode == status
    completed, iterations = Counter(), Counter()
    for line in (sear.folder / "steps").read_text().splitlines():
        address, done, repeats = map(int, line.split())
        completed[address] += done
        iterations[address] += repeats
    for flags in MODES.values():
        report = count(sear, *words, flags=flags, report=["--by", "instruction"], status=status)
        assert report.done.stdout == stepped.stdout != ""
        assert {row["address"]: row["self"] for row in report["rows"] if row["self"]} == +completed
        assert all(row["iterations"] == iterations[row["address"]] for row in report["rows"] if row["self"])
        assert report["metrics"]["iterations"] == sum(iterations.values())
        assert report["total"] == sum(completed.values()) == sum(sear.stacks("count.sear").values())


@pytest.mark.parametrize("place", PLACES)
def test_odd_control_flow(sear, build, place):
    assert_same_as_stepped(sear, build, link(sear, PROGRAMS / "translated/odd_flow.S", place), status=3)


def test_a_crash_in_the_middle_of_a_block(sear, build):
    assert_same_as_stepped(sear, build, link(sear, PROGRAMS / "translated/odd_flow.S", "near"), "crash", status=139)


@pytest.mark.parametrize("seed", range(16))
def test_random_programs(sear, build, seed):
    source = sear.folder / "random.s"
    source.write_text(random_program(seed))
    assert_same_as_stepped(sear, build, link(sear, source, "far" if seed % 4 == 3 else "near"), status=0)
