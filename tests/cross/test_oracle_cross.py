"""Counts on AArch64 and RISC-V against qemu-user's single steps: by address, function, edge and calling context."""

import functools
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from guest import Job, on_each_target, run_jobs
from harness import PROGRAMS, tool
from oracle import Symbols
from qemu_oracle import QemuOracle
from random_risc import WRITERS
from test_count_oracle import assert_contexts, assert_edges, assert_functions

# `make test-cross-long` asks for more. 9 and 32 unwind through the frame pointer, on RISC-V and on AArch64.
SEEDS = sorted({*range(1, 1 + int(os.environ.get("SEAR_TEST_SEEDS", 6))), 9, 32})
# Far from the code cache, the translator cannot reach the program's data relative to its own code.
PLACES = {"near": "0x400000", "far": "0x300000000"}
CONTEXTS = ["auto", "instruction", "none"]
ODD_FLOWS = {"near": ("near", [], 3), "far": ("far", [], 3), "crash": ("near", ["crash"], 139)}


def link(target, source, program, place):
    tool(f"{target}-linux-gnu-gcc", *["-march=rv64gc_zba_zbb"] * (target == "riscv64"), "-nostdlib", "-static",
         f"-Wl,-Ttext-segment={PLACES[place]}", source, "-o", program)
    return program


@pytest.fixture(scope="module")
def counted(shared_folder):
    @functools.cache
    def of(target):
        """The programs and the outcomes of their counts."""
        folder = Path(tempfile.mkdtemp(dir=shared_folder))
        programs = {place: link(target, PROGRAMS / f"translated/odd_flow_{target}.S", folder / place, place) for place in PLACES}
        jobs = {name: Job(["sear", "count", "--engine", "translator", "-o", "count.sear", place, *arguments], seconds=5)
                for name, (place, arguments, _) in ODD_FLOWS.items()}
        for seed in SEEDS:
            name = f"random{seed}"
            (folder / f"{name}.s").write_text(WRITERS[target](seed).program())
            programs[name] = link(target, folder / f"{name}.s", folder / name, "far" if seed % 5 == 3 else "near")
            jobs[name] = Job(f"sear count --engine translator --contexts {CONTEXTS[seed % 3]} -o count.sear {name}", seconds=5)
        return programs, run_jobs(target, shared_folder, programs, jobs)

    return of


@functools.cache
def stepped(target, program):
    return QemuOracle(target, program, symbols=Symbols(program))


def assert_same_as_stepped(sear, oracle, outcome, status):
    assert (outcome.status, oracle.done.returncode) == (status, 128 - status if status > 128 else status), outcome.text("stderr")
    assert (outcome.folder / "stdout").read_bytes() == oracle.done.stdout != b""
    shutil.copy(outcome.folder / "count.sear", sear.folder)
    report, found = sear.report("count.sear", "--by", "instruction"), Counter()
    for row in report["rows"]:
        found[oracle.place(row["address"])] += row["self"]
    assert {hex(address): cost for address, cost in (+found).items()} == {hex(address): cost for address, cost in (+oracle.completed).items()}
    assert report["total"] == sum(oracle.completed.values()) == sum(sear.stacks("count.sear").values())


@on_each_target
@pytest.mark.parametrize("name", ODD_FLOWS)
def test_odd_control_flow(sear, counted, target, name):
    (programs, outcomes), (place, arguments, status) = counted(target), ODD_FLOWS[name]
    assert_same_as_stepped(sear, QemuOracle(target, programs[place], *arguments), outcomes[name], status)


@on_each_target
@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(sear, counted, target, seed):
    programs, outcomes = counted(target)
    oracle = stepped(target, programs[f"random{seed}"])
    assert_same_as_stepped(sear, oracle, outcomes[f"random{seed}"], 0)
    assert_functions(sear, oracle, oracle.symbols.names.keys())
    assert_edges(sear, oracle, oracle.symbols.names.keys())
    if CONTEXTS[seed % 3] != "none":
        assert_contexts(sear, oracle)


@on_each_target
def test_the_random_programs_do_what_is_hard(counted, target):
    met = sum((stepped(target, counted(target)[0][f"random{seed}"]).met for seed in SEEDS), Counter())
    assert all(met[way] for way in ["recursion", "tail call", "cycle of tail calls", "unwinding", "signal"])
