"""What a count must say, from single steps, `nm` and the rules of docs/counting.md.

It gives each instruction to the stack of calls that is open. Every total is then a sum over stacks."""

import bisect
import functools
from collections import Counter, defaultdict, namedtuple

from harness import tool
from translated import natively

PREFIXES = {0x2e, 0x3e, 0x64, 0x66, 0x67, 0xf2, 0xf3, *range(0x40, 0x50)}
# The site of a call that no instruction made.
SYSTEM = 0
# A function is the address of its entry, or None for code without a symbol, such as the linker's stubs.
Call = namedtuple("Call", "site function")
# `slot` is where the return address lies, and `stack` has the calls from the outermost to this one.
Frame = namedtuple("Frame", "slot stack")


class Symbols:
    """The functions of files that lie at the addresses that they were linked for."""

    def __init__(self, *files):
        self.ends, self.entry_of, self.names = {}, {}, {}
        for line in tool("nm", "--defined-only", "--print-size", *files).splitlines():
            if len(words := line.split()) == 4 and words[2] in "tTWi":
                entry = self.entry_of[words[3]] = int(words[0], 16)
                self.ends[entry] = entry + int(words[1], 16)
                self.names[entry] = words[3]
        self.entries = sorted(self.ends)
        self.function_at = functools.cache(self.search)

    def search(self, address):
        entry = self.entries[bisect.bisect(self.entries, address) - 1]
        return entry if entry <= address < self.ends[entry] else None


@functools.cache
def kind_of(code):
    data = code.to_bytes(8, "little").lstrip(bytes(PREFIXES)).ljust(2, b"\0")
    operation = data[1] >> 3 & 7 if data[0] == 0xff else None
    if data[0] == 0xe8 or operation == 2:
        return "call"
    if data[0] in (0xc2, 0xc3):
        return "return"
    return "indirect jump" if operation == 4 else "system call" if data[:2] == b"\x0f\x05" else "other"


class Oracle:
    def __init__(self, sear, stepper, words, symbols=None, function=None, **options):
        """Steps one call of `function`, or else all. Without symbols, it knows only the counts by address."""
        self.done = natively(sear, stepper, str(symbols.entry_of[function] if function else 0), *words, **options)
        self.add_up([(word, *map(int, numbers)) for word, *numbers in
                     map(str.split, (sear.folder / "steps").read_text().splitlines())], symbols)

    def add_up(self, steps, symbols):
        """The steps are the lines that programs/translated/step.c writes."""
        self.steps = steps
        self.completed, self.iterations = Counter(), Counter()
        for word, address, _, *rest in self.steps:
            if word == "step":
                self.completed[address] += rest[0]
                self.iterations[address] += rest[1]
        self.symbols = symbols
        self.costs = defaultdict(Counter)  # by stack and address
        self.entries = Counter()  # by stack
        self.edge_calls = Counter()  # by call
        self.met = Counter()  # what the program did, so that a test can tell that it had something to check
        self.frames = []
        if symbols:
            self.follow()

    def follow(self):
        self.open(Call(SYSTEM, self.symbols.function_at(self.steps[0][1])), self.slot(float("inf")))
        costs = self.costs[self.frames[-1].stack]
        for (word, address, _, *rest), (_, target, pointer, *_) in zip(self.steps, self.steps[1:]):
            top = self.frames[-1]
            if word == "signal":
                self.met["signal"] += 1
                # The handler returns to the restorer, whose system call ends the signal.
                self.open(Call(SYSTEM, self.symbols.function_at(rest[0])), self.slot(pointer + 8))
                self.open(Call(SYSTEM, self.symbols.function_at(target)), self.slot(pointer))
            elif rest[0]:
                costs[address] += 1
                self.go(self.kind_of(rest[2]), address, target, pointer)
            if self.frames[-1] is not top:
                costs = self.costs[self.frames[-1].stack]
        costs[self.steps[-1][1]] += self.steps[-1][3]

    kind_of = staticmethod(kind_of)

    def slot(self, pointer):
        return pointer

    def close_frames(self, kind, function, target, pointer):
        while kind != "other" and self.frames[-1].slot < pointer:
            self.frames.pop()

    def open(self, call, slot, is_call=True):
        self.frames.append(Frame(slot, (*(self.frames[-1].stack if self.frames else ()), call)))
        self.count(call, is_call)

    def count(self, call, is_call):
        self.entries[self.frames[-1].stack] += is_call
        self.edge_calls[call] += is_call

    def go(self, kind, site, target, pointer):
        function = self.symbols.function_at(target)
        if kind == "call":
            self.met["recursion"] += function in [call.function for call in self.frames[-1].stack if call.function]
            self.open(Call(site, function), self.slot(pointer))
            return
        depth = len(self.frames)
        self.close_frames(kind, function, target, pointer)
        self.met["unwinding"] += kind == "indirect jump" and len(self.frames) < depth
        top = self.frames[-1].stack[-1]
        if top.function is None and function is not None:
            # The target of a stub takes its place.
            self.met["stub"] += 1
            slot = self.frames.pop().slot
            if slot == self.frames[-1].slot:
                self.tail_call(Call(top.site, function), target)
            else:
                self.open(Call(top.site, function), slot)
        elif function != top.function or (kind == "indirect jump" and target == function):
            self.tail_call(Call(site, function), target)

    def tail_call(self, call, target):
        """A jump into the middle of a function, as back from its cold part, adds to no number of calls."""
        slot = self.frames[-1].slot
        chain = [frame.stack[-1].function for frame in self.frames if frame.slot == slot]
        if call.function is not None and call.function in chain:
            self.met["cycle of tail calls"] += target == call.function
            while self.frames[-1].stack[-1].function != call.function:
                self.frames.pop()
            self.count(call, target == call.function)
        else:
            self.met["tail call"] += target == call.function
            self.open(call, slot, target == call.function)

    def stack_costs(self):
        return [(stack, sum(costs.values())) for stack, costs in self.costs.items()]

    def functions(self):
        """Calls, self and total."""
        rows = defaultdict(lambda: [0, 0, 0])
        for call, calls in self.edge_calls.items():
            rows[call.function][0] += calls
        for address, cost in self.completed.items():
            rows[self.symbols.function_at(address)][1] += cost
        for stack, cost in self.stack_costs():
            for function in {call.function for call in stack}:
                rows[function][2] += cost
        return rows

    def edges(self):
        """Calls, inclusive and outermost, as docs/format.md defines them."""
        rows = defaultdict(lambda: [0, 0, 0], {call: [calls, 0, 0] for call, calls in self.edge_calls.items()})
        for stack, cost in self.stack_costs():
            for call in set(stack):
                rows[call][1] += cost
            for call in {call.function: call for call in reversed(stack)}.values():
                rows[call][2] += cost
        return rows
