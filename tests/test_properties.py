"""Seeded random profiles: what is written is read, what is exported is imported, and costs add up."""

import random
from collections import Counter

import pytest
from format_writer import Recording

NAMES = ["main", "a b", "ü𝔽", "x::y<int, 2>", "operator()", "12", "#", "'q'", '"', "\\", *(f"f{n}" for n in range(12))]


def random_profile(sear, seed):
    """Saves one with recursion, inline frames and threads, and returns the cost of each stack of names."""
    chance = random.Random(seed)
    made = Recording(rate_hz=1000, period_ns=10**6)
    module = made.add("MODS", path="/bin/app")
    functions = {name: made.function(module, name, "/src/app.c", 1) for name in NAMES}
    chains = [["main"], *(chance.choices(NAMES, k=chance.choice([1, 1, 2, 3])) for _ in range(30))]
    locations = [made.location(*((functions[name], chance.randint(1, 9)) for name in chain)) for chain in chains]
    threads = [made.thread(number, f"t{number}", number, "app") for number in range(1, 4)]
    stacks = Counter()
    for ms in range(200):
        calls = [0, *chance.choices(range(chance.choice([3, len(chains)])), k=chance.randint(0, 8))]
        weight = chance.choice([1, 1, 2, 1000, 2**33])
        made.sample([locations[call] for call in calls], weight, chance.choice(threads), ms)
        stacks[tuple(name for call in calls for name in chains[call])] += weight
    made.save(sear)
    return stacks


def costs_of(stacks):
    return {name: (sum(cost for stack, cost in stacks.items() if stack[-1] == name),
                   sum(cost for stack, cost in stacks.items() if name in stack)) for name in set().union(*stacks)}


def reported(sear, *words):
    return {row["name"]: (row["self"], row["total"]) for row in sear.report(*words)["rows"]}


@pytest.mark.parametrize("seed", range(4))
def test_costs_are_those_written_and_add_up(sear, seed):
    stacks = random_profile(sear, seed)
    assert sear.stacks() == stacks
    assert reported(sear) == costs_of(stacks)
    for flags in ["--tree", "--fold", *(f"--by {what}" for what in ["line", "instruction", "module", "thread", "process"])]:
        report = sear.report(*flags.split())
        assert sum(row["self"] for row in report["rows"]) == report["total"] == stacks.total(), flags
    assert sum(sear.report(flag, "^f1")["total"] for flag in ["--focus", "--ignore"]) == stacks.total()
    sear.run("merge", "made.sear", "made.sear", "-o", "sum.sear")
    assert sear.stacks("sum.sear") == stacks + stacks


@pytest.mark.parametrize("seed", range(4, 8))
def test_an_export_is_imported_unchanged(sear, seed):
    stacks = random_profile(sear, seed)
    for name in ["folded", "firefox", "pprof", "callgrind"]:
        sear.run("export", "made.sear", "-f", name, "-o", name)
        assert reported(sear, name) == costs_of(stacks), name
        assert name == "callgrind" or sear.stacks(name) == stacks, name
