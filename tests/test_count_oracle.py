"""Counts against a single-stepping oracle: by address, function, edge and calling context, and by loop in a roofline."""

import itertools
import re
from collections import Counter, defaultdict

import pytest
from format_reader import read_rows
from harness import PROGRAMS, tool
from oracle import SYSTEM, Oracle, Symbols
from random_compiled import random_functions
from random_leaves import FLOPS, LOOPS, LeafWriter
from random_programs import CallWriter, Writer
from rooflines import measure
from translated import needs_translator

pytestmark = needs_translator

# Far from the code cache, the translator must lend registers to reach data.
PLACES = {"near": "0x400000", "far": "0x80000000000"}


@pytest.fixture(scope="module")
def stepper(build):
    return build("translated/step.c")


def link(sear, source, place):
    program = sear.folder / "program"
    tool("gcc", "-nostdlib", "-static", f"-Wl,-Ttext-segment={PLACES[place]}", source, "-o", program)
    return program


def assemble(sear, writer, place):
    (sear.folder / "random.s").write_text(writer.program())
    return link(sear, sear.folder / "random.s", place)


def assert_addresses(sear, oracle):
    report = sear.report("count.sear", "--by", "instruction")
    assert {row["address"]: row["self"] for row in report["rows"] if row["self"]} == +oracle.completed
    assert all(row["iterations"] == oracle.iterations[row["address"]] for row in report["rows"] if row["self"])
    assert report["metrics"]["iterations"] == sum(oracle.iterations.values())
    assert report["total"] == sum(oracle.completed.values()) == sum(sear.stacks("count.sear").values())


def assert_functions(sear, oracle, functions):
    report = sear.report("count.sear", "--raw")
    names = oracle.symbols.names
    found = {names.get(oracle.symbols.entry_of.get(row["name"])): [row["calls"], row["self"], row["total"]] for row in report["rows"]}
    expected = {names.get(entry): numbers for entry, numbers in oracle.functions().items()}
    for name in sorted(names[entry] for entry in functions):
        assert found.get(name) == expected.get(name), name
    assert not report["incomplete"] and not report.says("matched no call")


def addresses_in(recording):
    return {0: SYSTEM, **{row["id"]: row["address"] for row in read_rows(recording, "LOCS")}}


def assert_edges(sear, oracle, functions):
    """Those into these functions, and those from them to code that has a symbol."""
    symbols = oracle.symbols

    def summed(edges):
        sums = defaultdict(Counter)
        for (site, callee), numbers in edges:
            caller = symbols.function_at(site)
            if callee in functions or (caller in functions and callee in symbols.names):
                key = (symbols.names.get(caller), hex(site) if caller else site == SYSTEM, symbols.names[callee])
                sums[key] += dict(zip(["calls", "inclusive", "outermost"], numbers))
        return {key: numbers for key, numbers in sums.items() if numbers}

    recording = sear.folder / "count.sear"
    address = addresses_in(recording)
    assert summed(((address[row["site"]], address[row["callee"]]), (row["calls"], row["inclusive"], row["outermost"]))
                  for row in read_rows(recording, "EDGE")) == summed(oracle.edges().items())


def assert_contexts(sear, oracle):
    """From the first stepped function on. Code without a symbol counts in its caller."""
    symbols = oracle.symbols
    root = symbols.function_at(oracle.steps[0][1])

    def path_of(functions):
        functions = list(itertools.dropwhile(lambda function: function != root, functions))
        return tuple(symbols.names[function] for function in functions if function)

    def node_of(functions):
        """In a tree, a function that calls itself is one node."""
        return tuple(name for name, _ in itertools.groupby(path_of(functions)))

    folded, calls, totals = Counter(), Counter(), Counter()
    for stack, cost in sear.stacks("count.sear", "--raw").items():
        folded[path_of(map(symbols.entry_of.get, stack))] += cost
    path = []
    for row in sear.report("count.sear", "--raw", "--tree", "--min-share", "0")["rows"]:
        path[row["depth"]:] = [symbols.entry_of.get(row["name"])]
        if path[-1]:
            calls[node_of(path)] += row["calls"] or 0
            totals[node_of(path)] += row["total"] if node_of(path) != node_of(path[:-1]) else 0
    del folded[()], calls[()], totals[()]

    true_folded, true_calls, true_totals = Counter(), Counter(), Counter()
    for stack, cost in oracle.stack_costs():
        functions = [call.function for call in stack]
        node = node_of(functions)
        true_folded[path_of(functions)] += cost
        for depth in range(len(node)):
            true_totals[node[:depth + 1]] += cost
    for stack, entries in oracle.entries.items():
        true_calls[node_of(call.function for call in stack)] += entries if stack[-1].function else 0
    assert +folded == +true_folded
    assert +calls == +true_calls
    assert +totals == +true_totals


def assert_instructions_in_contexts(sear, oracle):
    recording = sear.folder / "count.sear"
    address, stacks = addresses_in(recording), {0: ()}
    for row in read_rows(recording, "STAK"):
        stacks[row["id"]] = (*stacks[row["parent"]], address[row["location"]])
    found, expected = Counter(), Counter()
    for row in read_rows(recording, "INSN"):
        found[stacks[row["stack"]]] += row["instructions"]
    for stack, costs in oracle.costs.items():
        # A signal has no site, and stands at the entry of the function that it interrupted.
        sites = [callee.site or caller.function for caller, callee in zip(stack, stack[1:])]
        expected.update({(*sites, instruction): cost for instruction, cost in costs.items()})
    assert +found == +expected


def assert_callers_and_callees(sear, oracle, name, contexts):
    """Only with `instruction` is a signal a callee, and does recursion count for the innermost caller."""
    symbols = oracle.symbols
    function = symbols.entry_of[name]
    expected = {"--callers": defaultdict(Counter), "--callees": defaultdict(Counter)}
    for call, calls in oracle.edge_calls.items():
        caller = symbols.function_at(call.site)
        if call.function == function and caller:
            expected["--callers"][caller]["calls"] += calls
        if caller == function:
            expected["--callees"][call.function]["calls"] += calls
    for stack, cost in oracle.stack_costs():
        pairs = [(caller.function if contexts == "instruction" else symbols.function_at(callee.site), callee.function)
                 for caller, callee in zip(stack, stack[1:])]
        for callee in {callee for caller, callee in pairs if caller == function}:
            expected["--callees"][callee]["total"] += cost
        if callers := [caller for caller, callee in pairs if callee == function and caller != function]:
            expected["--callers"][callers[-1 if contexts == "instruction" else 0]]["total"] += cost
    for view, rows in expected.items():
        found = {row["name"]: row for row in sear.report("count.sear", view, name)["rows"]}
        truth = {symbols.names[entry]: numbers for entry, numbers in rows.items() if entry}
        assert {key: row["calls"] for key, row in found.items() if row["calls"]} == {
            key: numbers["calls"] for key, numbers in truth.items() if numbers["calls"]}, (view, contexts)
        for key, numbers in truth.items():
            row = found.get(key, {"total": 0})
            excess = row["total"] - numbers["total"]
            assert excess == 0 or (excess > 0 and row.get("total_is_bound")), (view, key, contexts)


def assert_same_as_stepped(sear, stepper, *words, status=0, symbols=None):
    oracle = Oracle(sear, stepper, words, symbols)
    assert oracle.done.returncode == status
    for contexts in ["auto", "instruction", "none"]:
        done = sear.run("count", "-o", "count.sear", "--contexts", contexts, "--", *words, status=status)
        assert done.stdout == oracle.done.stdout != ""
        assert_addresses(sear, oracle)
        if not symbols:
            continue
        assert_functions(sear, oracle, symbols.names.keys())
        assert_edges(sear, oracle, symbols.names.keys())
        assert_callers_and_callees(sear, oracle, "f0", contexts)
        if contexts != "none":
            assert_contexts(sear, oracle)
        if contexts == "instruction":
            assert_instructions_in_contexts(sear, oracle)
    return oracle


@pytest.mark.parametrize("place", PLACES)
def test_odd_control_flow(sear, stepper, place):
    assert_same_as_stepped(sear, stepper, link(sear, PROGRAMS / "translated/odd_flow.S", place), status=3)


def test_a_crash_in_the_middle_of_a_block(sear, stepper):
    assert_same_as_stepped(sear, stepper, link(sear, PROGRAMS / "translated/odd_flow.S", "near"), "crash", status=139)


@pytest.mark.parametrize("seed", range(16))
def test_random_programs(sear, stepper, seed):
    assert_same_as_stepped(sear, stepper, assemble(sear, Writer(seed), "far" if seed % 4 == 3 else "near"))


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 8, 9, 11, 13])
def test_random_calls(sear, stepper, seed):
    program = assemble(sear, CallWriter(seed), "far" if seed % 4 == 3 else "near")
    oracle = assert_same_as_stepped(sear, stepper, program, symbols=Symbols(program))
    assert all(oracle.met[way] for way in ["recursion", "tail call", "cycle of tail calls", "unwinding", "signal"])


def compile_functions(sear, seed, linking):
    """The program, and the files that have symbols."""
    folder, program, library = PROGRAMS / "translated", sear.folder / "program", sear.folder / "library.so"
    even, odd = sear.folder / "even.cpp", sear.folder / "odd.cpp"
    for path, text in zip([even, odd], random_functions(seed, throws=linking == "static")):
        path.write_text(text)
    compiler = ["g++", "-O2" if seed % 4 else "-O0", f"-I{folder}", "-no-pie"]
    if linking == "static":
        tool(*compiler, "-static", "-DTHROWS=1", folder / "random_calls.cpp", even, odd, "-o", program)
        return program, [program]
    compiler += ["-fno-exceptions", {"lazy": "-Wl,-z,lazy", "no stubs": "-fno-plt"}[linking]]
    tool(*compiler, "-shared", "-fPIC", "-Wl,-Ttext-segment=0x7000000000", odd, "-o", library)
    tool(*compiler, folder / "random_calls.cpp", even, library, "-o", program)
    return program, [program, library]


@pytest.mark.parametrize("seed, linking", [(0, "static"), (1, "static"), (3, "lazy"), (6, "no stubs")])
def test_compiled_programs(sear, stepper, seed, linking):
    """The C library starts in another way under the translator, so only what `stepped` runs is compared."""
    program, files = compile_functions(sear, seed, linking)
    symbols = Symbols(*files)
    # The translator hides transactional memory, by which the C library chooses its string functions.
    env = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-RTM"}
    oracle = Oracle(sear, stepper, [program], symbols, "stepped", env=env)
    assert all(oracle.met[way] for way in ["recursion", "unwinding", "signal"])
    assert linking == "no stubs" or oracle.met["stub"]
    assert linking != "static" or symbols.entry_of["__cxa_throw"] in oracle.functions()
    own = {entry for name, entry in symbols.entry_of.items() if re.fullmatch(r"f\d(\.cold)?|on_signal|compare|cleanup", name)}
    for flags in [["--contexts", "function"], ["--contexts", "instruction"], ["--region", "stepped"]]:
        done = sear.run("count", "-o", "count.sear", *flags, "--", program, env=env)
        assert done.stdout == oracle.done.stdout != ""
        # Nothing else is in a region, so the functions of the C library can be compared too.
        functions = oracle.functions().keys() - {None, symbols.entry_of["stepped"]} if "--region" in flags else own
        assert_functions(sear, oracle, functions)
        assert_edges(sear, oracle, functions)
        assert_contexts(sear, oracle)


def work_by_address(program):
    """For the few instructions that LeafWriter puts into loops."""
    work = {}
    listing = tool("objdump", "-d", "-M", "intel", "--no-show-raw-insn", program)
    for address, name, first, second in re.findall(r"^ *(\w+):\t(\w+) *([^,\n]*),?(.*)", listing, re.MULTILINE):
        loads = name in ("ret", "pop") or "PTR" in second or ("PTR" in first and name != "mov")
        stores = name in ("call", "push") or ("PTR" in first and name != "test")
        work[int(address, 16)] = Counter(dict([FLOPS[name]] if name in FLOPS else []), bytes_loaded=8 * loads, bytes_stored=8 * stores)
    return work


@pytest.mark.parametrize("seed", range(6))
def test_leaves_that_a_roofline_copies(sear, stepper, seed):
    shares_by_cost = seed % 2
    program = assemble(sear, LeafWriter(seed, shares_by_cost), "far" if seed % 4 == 3 else "near")
    symbols, work = Symbols(program), work_by_address(program)
    oracle = Oracle(sear, stepper, [program], symbols)
    expected = defaultdict(Counter)
    for stack, costs in oracle.costs.items():
        # The work of a signal handler belongs to no loop, and neither does the return after a loop.
        if len(stack) > 1 and all(call.site != SYSTEM for call in stack[1:]):
            loop = stack[1].function
            for address in costs.keys() - {symbols.ends[loop] - 1}:
                expected[symbols.names[loop]] += {field: amount * costs[address] for field, amount in work[address].items()}
    for name, fields in expected.items():
        fields.update(entries=oracle.functions()[symbols.entry_of[name]][0], trips=oracle.completed[symbols.entry_of[name]])
    assert len(expected) == LOOPS and oracle.met["signal"]

    measure(sear, "roofline", "--", program, status=oracle.done.returncode)
    report = sear.report("--top", "0", "--min-share", "0")
    fields = ["entries", "trips", "bytes_loaded", "bytes_stored", *(field for field, _ in FLOPS.values())]
    assert sorted(report.names()) == sorted(expected)
    for row in report["rows"]:
        assert {field: row[field] for field in fields} == {field: expected[row["name"]][field] for field in fields}, row["name"]
    # Wrong numbers of calls would make it seem that a function does not do the same in each.
    assert shares_by_cost or not report.says("estimate")
