"""Runs made-up programs and writes their counts. The true answers come from the whole stack at each step."""

import random
from collections import Counter

from format_writer import Recording

NO_CALLERS = 5


class Run:
    """A place is a tuple of (function, line) pairs, the innermost inlined one last."""

    def __init__(self):
        self.steps = Counter()  # by the call sites and the instruction
        self.entries = Counter()  # by the call sites and the callee
        self.edges = {}
        self.sites = []
        self.open_edges = []

    def execute(self, place, count=1):
        self.steps[(*self.sites, place)] += count
        for edge in set(self.open_edges):
            self.edges[edge]["inclusive"] += count
        for edge in {edge[1]: edge for edge in reversed(self.open_edges)}.values():
            self.edges[edge]["outermost"] += count

    def call(self, site, callee, body):
        if site:
            self.execute(site)
            self.sites.append(site)
        self.edges.setdefault((site, callee), {"calls": 0, "inclusive": 0, "outermost": 0})["calls"] += 1
        self.entries[(*self.sites, ((callee, 1),))] += 1
        self.open_edges.append((site, callee))
        body()
        self.open_edges.pop()
        self.sites = self.sites[:-1]

    def truth(self, key=lambda function, line: function):
        own, total = Counter(), Counter()
        for stack, count in self.steps.items():
            own[key(*stack[-1][-1])] += count
            total.update({key(*frame): count for place in stack for frame in place})
        return own, total

    def cost_in_calls(self, name):
        """A function's own and total cost, without the copies of it that were inlined into others."""
        return [sum(count for stack, count in self.steps.items() if stack[-1][0][0] == stack[-1][-1][0] == name),
                sum(count for stack, count in self.steps.items() if any(place[0][0] == name for place in stack))]

    def calls(self):
        return sum((Counter({callee: edge["calls"]}) for (_, callee), edge in self.edges.items()), Counter())

    def save(self, sear, name, contexts="function", module="/bin/app", threads=1, scale=1, **facts):
        made = Recording(**{"kind": "count", "metric": "instructions", "engine": "translator", "contexts": contexts,
                            "exit_status": 0, **facts})
        made.add("FACT", key="metric", value="iterations")
        made.tables.update({"INSN": [], "CTXT": [], "EDGE": []})
        owner, process = made.add("MODS", path=module), made.add("PROC", pid=7, name="app")
        thread = [made.add("THRD", tid=7 + i, name="app", process=process) for i in range(threads)][0]
        functions, locations = {}, {None: 0}

        def location(place):
            for function, _ in place or ():
                if function not in functions:
                    functions[function] = made.function(owner, function, "/src/app.c", 1)
            if place not in locations:
                locations[place] = made.location(*((functions[function], line) for function, line in place))
            return locations[place]

        def stack(places, end=0):
            for place in places:
                end = made.add("STAK", parent=end, location=location(place))
            return end

        for places in {**self.steps, **self.entries}:
            count, calls = self.steps[places] * scale, self.entries[places]
            whole = contexts == "instruction"
            made.tables["INSN"].append({
                "thread": thread, "stack": stack(places) if whole else stack(places[-1:], NO_CALLERS),
                "calls": calls * whole, "instructions": count, "iterations": 8 * count * (places[-1][-1][0] == "copy")})
            if contexts == "function":
                # A function's first instruction may well be inlined code.
                entries = [((place[0][0], 1), ("prologue", 1)) for place in places]
                made.tables["CTXT"].append({"thread": thread, "stack": stack(entries), "calls": calls, "self": count})
        for (site, callee), edge in self.edges.items():
            made.tables["EDGE"].append({
                "thread": thread, "site": location(site), "callee": location(((callee, 1),)), "calls": edge["calls"],
                "inclusive": edge["inclusive"] * scale, "outermost": edge["outermost"] * scale})
        made.save(sear, name)


def parser_run(parse="parse", work=10):
    """main calls parse, which calls itself twice over. Each level runs the inlined peek and calls copy."""
    run = Run()

    def level(depth):
        run.execute(((parse, 2),), work)
        run.execute(((parse, 3), ("peek", 21)), 5)
        run.call(((parse, 4),), "copy", lambda: run.execute((("copy", 2),), 20))
        if depth:
            run.call(((parse, 5),), parse, lambda: level(depth - 1))

    def main():
        run.execute((("main", 2),), 8)
        run.call((("main", 3),), parse, lambda: level(2))
        run.call((("main", 4),), "copy", lambda: run.execute((("copy", 2),), 20))

    run.call(None, "main", main)
    return run


def random_run(seed):
    """Any function may be inlined anywhere. With an odd seed, any may call any other."""
    dice, run = random.Random(seed), Run()
    names = [f"f{i}" for i in range(7)]

    def statement(index, line):
        inlined = [(dice.choice(names[index:] + ["a", "b", "c"]), dice.randint(2, 3)) for _ in range(dice.randint(0, 2))]
        return ((names[index], line), *inlined), dice.choice([None, *names[(index + 1) * (seed % 2 == 0):]])

    bodies = {name: [statement(index, line) for line in range(2, 5)] for index, name in enumerate(names)}

    def body(name):
        for place, callee in bodies[name]:
            run.execute(place, dice.randint(1, 9))
            if callee and len(run.sites) < 5:
                run.call(place, callee, lambda: body(callee))

    run.call(None, "f0", lambda: body("f0"))
    return run
