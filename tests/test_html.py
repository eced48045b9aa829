"""The HTML report and the SVG flame graph, driven in Chromium and Firefox and compared with the command line."""

import csv
import functools
import json
import math
import re
import shutil
from urllib.parse import urlencode

import browsers
import pytest
from count_model import parser_run
from format_writer import Recording
from harness import ROOT
from known import HOSTILE, with_functions
from served import serving
from test_annotate import save_hot
from traced import instrumented, memory, single_calls
from translated import needs_translator

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture(scope="module", autouse=True)
def close_browsers():
    yield
    browsers.close_all()


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.once) for name in browsers.BROWSERS])
def drive(request, sear):
    return functools.partial(browsers.drive, sear, browser=request.param)


def table(screen):
    return [(row[-2], row[0], row[1], row[2]) for row in screen["functions"]]


def share(part, whole):
    return "<0.1%" if 0 < part / whole < 0.0005 else f"{min(part / whole, 0.999 if part < whole else 1):.1%}"


def scaled(amount, step, units):
    power = sum(amount >= step ** power * (step - 0.005) for power in range(len(units) - 1))
    return f"{amount / step ** power:.{2 if power else 0}f} {units[power]}"


size = functools.partial(scaled, step=1024, units=["B", "KiB", "MiB", "GiB"])
duration = functools.partial(scaled, step=1000, units=["ns", "µs", "ms", "s"])


def expected(report, text="{:,}".format):
    return [(row["name"], share(row["self"], report["total"]), share(row["total"], report["total"]), text(row["self"]))
            for row in report["rows"]]


def neighbours(report, text="{:,}".format):
    return [[text(row["total"]), row["name"]] for row in report["rows"]]


def boxes(screen):
    return [(box["row"], box["name"], box["percent"]) for box in screen["boxes"] if box["percent"] > 4]


def save_stacks(sear, costs, name="made.sear", **facts):
    """Takes the cost of each tuple of names."""
    made = Recording(**facts)
    app = made.add("MODS", path="/bin/app")
    location = functools.cache(lambda function: made.location((made.function(app, function), 0)))
    for stack, cost in costs.items():
        made.sample([location(function) for function in stack], cost)
    made.save(sear, name)


def test_zoom_search_inversion_and_ranges(known, drive):
    known.run("export", "-o", "out.html")
    (start, zoomed, below, _, found, _, by_total, copy, dragged, thread, _, inverted) = drive(
        "box=parse", "key=ArrowDown", "key=/", "type=pe+k|^cop", "key=Escape", "button=Total", "button=copy",
        "drag=0.25,0.75", r"button=second \(22\)", "key=Escape", "key=i")
    assert table(start) == expected(known.report())
    assert "20.0% lost" in start["text"] and "25 samples were lost" in start["text"]
    assert boxes(start) == [(0, "all", 100), (1, "main", 90), (1, "[cut stack]", 8), (2, "parse", 85), (2, "copy", 5),
                            (2, "copy", 8), (3, "peek", 30), (3, "copy", 15)]
    assert [row[2:4] for row in start["lines"]] == [["40", "app.c:11"], ["30", "app.c:21"], ["2", "app.c:2"]]
    for grouping, rows in [("module", "modules"), ("category", "categories"), ("process", "processes"), ("thread", "thread-costs")]:
        assert [(row[0], row[1], re.sub(r" \(\d+\)$", "", row[2])) for row in start[rows]] == [
            (own, cost, name) for name, own, _, cost in expected(known.report("--by", grouping))]
    assert boxes(zoomed)[2:] == [(2, "parse", 100), (3, "peek", 35), (3, "copy", 18)]
    assert [row[1:3] for row in zoomed["callees"]] == [["30", "peek"], ["15", "copy"]]
    assert below["status"] == ["peek", "30 samples, 30.0%"]
    assert found["matched"] == "58.0% match the pattern" and [row[0] for row in table(found)] == ["peek", "copy"]
    assert {box["name"] for box in found["boxes"] if "match" in box["classes"]} == {"peek", "copy"}
    assert table(by_total) == expected(known.report("--sort", "total"))
    assert [row[1:3] for row in copy["callers"]] == neighbours(known.report("--callers", "copy"))
    first, last = (f"{time}ms" for time in dragged["range"])
    chosen = known.report("--from", first, "--to", last, "--sort", "total")
    assert chosen["total"] == 50 and table(dragged) == expected(chosen)
    assert "do not apply here" in dragged["text"] and "do not apply here" not in start["text"]
    assert table(thread) == expected(known.report("--from", first, "--to", last, "--thread", "second", "--sort", "total"))
    assert boxes(inverted)[:4] == [(0, "all", 100), (1, "parse", 40), (1, "peek", 30), (1, "copy", 28)]


def test_a_range_is_typed_in_any_order_and_a_swipe_changes_nothing(known, drive):
    known.run("export", "-o", "out.html")
    start, _, later, swiped, _, earlier = drive("from=380", "to=520", "swipe=0.1,0.4", "to=220", "from=180", address="#from=80&to=120")
    assert table(start) == expected(known.report("--from", "80ms", "--to", "120ms"))
    assert later["range"] == ["380", "520"] and table(later) == expected(known.report("--from", "380ms", "--to", "520ms"))
    assert (swiped["range"], table(swiped)) == (later["range"], table(later))
    assert earlier["range"] == ["180", "220"] and table(earlier) == expected(known.report("--from", "180ms", "--to", "220ms"))


def test_the_view_lives_in_the_address(known, drive):
    def view(screen):
        return [screen[part] for part in ["boxes", "functions", "range", "matched", "switches", "chosen"]]

    known.run("export", "-o", "out.html")
    start, _, _, inverted, zoomed, searched, chosen, reloaded, *undone, reset = drive(
        r"button=second \(22\)", "drag=0.4,0.9", "key=i", "box=copy", "search=ain|op", "button=main", "reload", "back", "back", "back",
        "key=Escape")
    assert boxes(chosen)[1] == (1, "copy", 100) and chosen["chosen"] == "main" and chosen["switches"]["invert"]
    assert view(reloaded) == view(chosen) == view(drive(address=chosen["address"])[0])
    assert [view(screen) for screen in undone] == [view(searched), view(zoomed), view(inverted)]
    assert view(reset) == view(start) and reset["address"] == ""
    [stale] = drive(address="#metric=x&zoom=y.9-3&from=z&to=NaN&thread=w&function=v&sort=u&calls=t&loop=s")
    assert view(stale) == view(start)


def test_a_search_is_for_text_and_counts_narrow_boxes(sear, drive):
    save_stacks(sear, {("main", "get? [boxed]"): 30000, ("main", "get"): 50000, ("main", "other"): 18500,
                       **{("main", f"f{i}", "lean_dec_ref_cold"): 5 for i in range(300)}})
    sear.run("export", "-o", "out.html")
    sear.run("export", "-o", "out.svg")
    searches = {"[boxed]": r"\[boxed]", "get?": r"get\?", "lean_dec_ref_cold": "lean_dec_ref_cold", "/^get$/": "^get$"}
    _, *in_page, missing = drive(*(f"search={text}" for text in [*searches, "[absent]"]))
    start, *in_svg = drive(*(f"searchSvg={text}" for text in searches), file="out.svg")
    for (text, pattern), page, svg in zip(searches.items(), in_page, in_svg, strict=True):
        result = f"{sear.report('--focus', pattern)['total'] / 100000:.1%} match{' the pattern' * (text[0] == '/')}"
        assert page["matched"] == result and svg["status"] == f"“{text}”: {result}" and len(page["functions"]) == 1
    assert missing["matched"] == "No name matches" and missing["functions"] == []
    assert "600 boxes too narrow to draw, with 1.5% of the width" in start["text"]


def test_what_is_left_out_is_weighed_and_opens(sear, drive):
    save_stacks(sear, {("main", f"f{i}"): 1000 - i for i in range(400)})
    sear.run("export", "-o", "out.html")
    start, more, inverted, opened, named, reloaded = drive("button=Show more: 301 left out.*", "key=i", "box=f0 and .*", r"box=f0 and \d more", "reload")
    report = sear.report()
    assert f"301 left out, with {share(sum(row['self'] for row in report['rows'][100:]), report['total'])} of Self" in start["text"]
    assert table(more) == expected(report)[:400]
    groups = [re.fullmatch(r"(?:f(\d+) and )?(\d+) more", box["name"]) for box in inverted["boxes"] if box["row"] == 1]
    counts = [int(group[2]) + bool(group[1]) for group in groups]
    assert sum(counts) == 400 and [int(group[1]) for group in groups[:5]] == [sum(counts[:i]) for i in range(5)]
    cost = sum(1000 - i for i in range(counts[0]))
    assert opened["status"][1] == f"{cost:,} samples, {share(cost, report['total'])}"
    assert "f0" in [box["name"] for box in named["boxes"]] and reloaded["boxes"] == named["boxes"]


def test_a_deep_zoom_marks_the_callers_that_it_hides(sear, drive):
    save_stacks(sear, {tuple(f"f{i}" for i in range(11)): 1})
    sear.run("export", "-o", "out.html")
    _, zoomed, opened = drive("box=f10", "box=⋯ .*")
    assert [box["name"] for box in zoomed["boxes"]] == ["all", "⋯ 6 more callers", "f6", "f7", "f8", "f9", "f10"]
    assert [box["name"] for box in opened["boxes"]] == ["all", *(f"f{i}" for i in range(11))]


def test_the_switches_hide_what_the_flags_hide(known, drive):
    known.run("export", "-o", "out.html")
    _, no_inline, _, no_library = drive("click=#hideInline", "click=#hideInline", "click=#hideLibrary")
    assert table(no_inline) == expected(known.report("--no-inline"))
    assert table(no_library) == expected(known.report("--hide", "^copy$"))
    assert "peek" not in str(boxes(no_inline)) and "copy" not in str(boxes(no_library))


def test_waiting_has_its_own_colour(sear, drive):
    made = Recording(off_cpu=1, rate_hz=1000, period_ns=10**6)
    main = made.location((made.function(made.add("MODS", path="/bin/app"), "main"), 0))
    blocked = made.location((made.function(made.add("MODS", path="[off-cpu]"), "[blocked]"), 0))
    thread = made.thread(7, "app", 7, "app")
    made.sample([main], 1, thread)
    made.sample([main, blocked], 3, thread)
    made.save(sear)
    sear.run("export", "-o", "out.html")
    [screen] = drive()
    [lane] = screen["lanes"]
    assert (lane["running"]["height"], lane["waiting"]["height"]) == (25, 100)
    assert screen["boxes"][2]["colour"] == lane["waiting"]["colour"] not in (lane["running"]["colour"], screen["boxes"][1]["colour"])
    assert screen["status"][1] == "4 samples, 100.0%; 75.0% of it waiting"


def test_a_long_wait_fills_its_lane_without_gaps(sear, drive):
    made = Recording(off_cpu=1, rate_hz=1000, period_ns=10**6)
    blocked = made.location((made.function(made.add("MODS", path="[off-cpu]"), "[blocked]"), 0))
    thread = made.thread(7, "app", 7, "app")
    for ms in [0, 10, 20, 30]:
        made.sample([blocked], 10, thread, ms)
    made.save(sear)
    sear.run("export", "-o", "out.html")
    [screen] = drive()
    assert screen["range"] == ["0", "35"] and re.findall(r"V(\d+)h1", screen["lanes"][0]["waiting"]["outline"]) == ["0"] * 7


def test_from_a_row_to_its_panel(sear, drive):
    save_stacks(sear, {**{(f"caller{i}", leaf): 9 for i in range(10) for leaf in ["first", "second"]}, ("first",): 1,
                       **{(leaf, f"callee{i}"): 1 for i in range(10) for leaf in ["first", "second"]}})
    sear.run("export", "-o", "out.html")
    _, scrolled, clicked, tabbed, searched = drive("scrollPanel", "cell=90", "key=Tab", "search=callee7")
    assert scrolled["chosen"] == "first" and scrolled["panelScroll"] > 0
    assert (clicked["chosen"], clicked["panelScroll"], tabbed["focus"]) == ("second", 0, "detail")
    assert sorted(row[1:3] for row in clicked["callees"]) == sorted(neighbours(sear.report("--callees", "second")))
    assert searched["chosen"] == "callee7"


def test_functions_with_one_name_stay_apart(sear, drive):
    made = Recording()
    app = made.add("MODS", path="/bin/app")
    for cost in [70, 30]:
        made.sample([made.location((made.function(app, "twin"), 0))], cost)
    made.save(sear)
    sear.run("export", "-o", "out.html")
    assert "30 samples itself" in drive("cell=30", "reload")[2]["text"]


def test_the_panel_has_lines_and_source(sear, drive):
    save_hot(sear)
    sear.run("export", "--source", "-o", "out.html")
    [screen] = drive()
    [line] = [row for row in sear.report("--by", "line")["rows"] if row["name"] == "hot"]
    assert screen["own-lines"] == [[f"{line['self']:,}", f"{line['total']:,}", "6 sum += values[count] * count;"]]
    (sear.folder / "hot.c").write_text("secret\n" * 9)
    sear.run("export", "--source", "-o", "out.html")
    [screen] = drive()
    assert "secret" not in screen["text"] and "Source (changed since the recording)" in screen["text"]


def test_long_names_in_a_narrow_window(sear, drive):
    name = "std::vector<std::pair<int, " + "Filler, " * 20 + "Needle>, Second>::push_back(std::pair<int, long> const&)"
    save_stacks(sear, {("main", name): 5})
    sear.run("export", "-o", "out.html")
    _, narrow, found = drive("width=420", "search=needle")
    assert table(narrow)[0][0] == "std::vector<std::pair<…>, Second>::push_back(std::pair<…> const&)"
    assert narrow["boxes"][2]["name"] == "std::vector<…>::push_back(…)" and narrow["chosen"] == name
    assert (narrow["clipped"], narrow["isTooWide"]) == (0, False)
    assert found["marks"] == ["Needle"] and found["clipped"] == 0


def test_counts_and_their_diff(sear, drive):
    parser_run().save(sear, "a.sear")
    parser_run(work=17).save(sear, "b.sear")
    sear.run("export", "a.sear", "-o", "out.html")
    [screen] = drive()
    assert [(row[4], *row[:3]) for row in screen["functions"]] == expected(sear.report("a.sear"))
    assert screen["functions"][0][3] == "4" and screen["functions"][0][6] == "640" and screen["range"] == []
    assert screen["callers"] == [["75.0%", "60", "parse", "3×"], ["25.0%", "20", "main", "1×"]]
    sear.run("diff", "a.sear", "b.sear", "-o", "out.html")
    start, zoomed = drive("box=parse")
    assert start["functions"][0] == ["+21", "+60.00%", "35", "56", "+21", "parse", "app"]
    assert {box["name"]: box["classes"][1] for box in start["boxes"]} == {
        "all": "more", "main": "more", "parse": "more", "copy": "same"}
    assert [row[1:3] for row in zoomed["callees"] if row[2] == "peek"] == [["15 → 15", "peek"]]
    assert zoomed["status"] == ["parse", "110 → 131 instructions, +19.09%"]


def test_a_search_of_a_count_owns_up_to_inlined_code(sear, drive):
    parser_run().save(sear, "a.sear")
    sear.run("export", "-o", "out.html")
    _, inlined, called = drive("search=peek", "search=copy")
    assert inlined["matched"] == "at least 10.7% match" and inlined["functions"][0][0] == "10.7%"
    assert called["matched"] == "57.1% match"
    parser_run(work=17).save(sear, "b.sear")
    sear.run("diff", "a.sear", "b.sear", "-o", "out.html")
    assert drive("search=peek")[1]["matched"] == "at least 10.7% of old, at least 9.3% of new match"


def test_a_diff_has_true_widths_and_no_alarm_for_noise(sear, drive):
    save_stacks(sear, {("main", "gone"): 600, ("main", "kept"): 399, ("main", "rare"): 1}, "a.sear")
    save_stacks(sear, {("main", "added"): 1595, ("main", "kept"): 399, ("main", "rare"): 6}, "b.sear")
    sear.run("diff", "a.sear", "b.sear", "-o", "out.html")
    start, old, by_total, found = drive("metric=old", "button=Total", "search=kept")
    assert boxes(start)[2:] == [(2, "added", 80), (2, "kept", 20)] and "Widths are the new costs" in start["text"]
    assert boxes(old)[2:] == [(2, "gone", 60), (2, "kept", 40)] and "Widths are the old costs" in old["text"]
    assert ["(+5)", "(+500.00%)", "1", "6", "(+5)", "rare", "app"] in start["functions"]
    assert "+1,595" in start["alarms"] and not any("+5" in text for text in start["alarms"])
    text = sear.run("diff", "a.sear", "b.sear", "--sort", "total").stdout
    for row in by_total["functions"][:3]:
        assert re.search(" +".join(map(re.escape, row[1:5])) + f".* {row[5]} ", text), text
    assert by_total["functions"][1][:6] == ["0", "+1,000", "+100.00%", "1,000", "2,000", "main"]
    sear.run("diff", "a.sear", "b.sear", "-o", "out.svg")
    assert found["matched"] == "39.9% of old, 19.9% of new match" == drive("searchSvg=kept", file="out.svg")[1]["status"][8:]


def test_simulated_events_are_metrics(sear, drive):
    shutil.copy(FIXTURES / "count-simulated-v1.sear", sear.folder)
    sear.run("export", "-o", "out.html")
    start, misses, _, back = drive("metric=D1mr", "reload", "back")
    assert {"instructions", "estimated_cycles", "D1mr", "Bcm"} < set(start["metrics"]) and start["metrics"]["D1mr"] == "D1mr: first-level read misses (modelled)"
    report = sear.report("--metric", "D1mr")
    assert sorted(row[:3] for row in misses["functions"]) == sorted(
        [share(row["self"], report["total"]), f"{row['self']:,}", row["name"]] for row in report["rows"])
    assert misses["status"][1] == f"{report['total']:,} D1mr, 100.0%" and "lacks the cost of calls" in misses["text"]
    assert back["functions"] == start["functions"]
    first = sear.report()["rows"][0]
    assert start["figures"]["Dr"] == f"{first['Dr']:,}"


@needs_translator
def test_the_callers_of_an_event_are_those_of_the_calls(sear, build, drive):
    sear.run("count", "--cache-sim", build("translated/modelled_calls.c", "-static", "-nostdlib", "-fno-pie", "-no-pie",
                                           "-fno-stack-protector"))
    sear.run("export", "-o", "out.html")
    _, _, chosen = drive("metric=DLmr", "search=relay")
    assert [row[1:] for row in chosen["callers"]] == [["16,384", "misses", "1×"], ["1", "hits", "1×"]]


def test_a_sampled_tree_states_its_error(sear, drive):
    parser_run().save(sear, "a.sear", tree_error=35)
    sear.run("export", "-o", "out.html")
    assert "The tree is estimated, each node to within 25.00% of the total." in drive()[0]["text"]
    parser_run(work=17).save(sear, "b.sear")
    for words, change, root in [((), "+21", "more"), (("--focus", "parse"), "(+21)", "same")]:
        sear.run("diff", "a.sear", "b.sear", *words, "-o", "out.html")
        [screen] = drive()
        assert screen["functions"][0][0] == change and {box["classes"][1] for box in screen["boxes"][1:]} == {"same"}
        assert screen["boxes"][0]["classes"][1] == root and screen["status"][1].endswith("within the estimate's error") == (root == "same")
        assert "noise" not in screen["text"]


def test_declarations_lead_to_their_function(sear, drive):
    made = Recording()
    module, app = made.add("MODS", path="[lean declarations]"), made.add("MODS", path="/bin/lean")
    simp = made.location((made.function(app, "simp"), 0))
    for name, line, cost in [("easy", 3, 10), ("hard", 8, 70)]:
        made.sample([made.location((made.function(module, name, "/src/A.lean", line), line + 1)), simp], cost)
    made.sample([simp], 5)
    made.sample([simp, made.location((made.function(app, "load", symbol="l_Lean_importModules"), 0))], 15)
    made.save(sear)
    sear.run("export", "-o", "out.html")
    start, chosen = drive("button=hard")
    assert [(row[2], row[0], row[0], row[1]) for row in start["declarations"]] == expected(sear.report("--by", "declaration"))
    assert start["declarations"][0][3] == "A.lean:8" and [row[2:4] for row in start["lines"]] == [["70", "A.lean:9"], ["10", "A.lean:4"]]
    assert (1, "[imports]", 15) in boxes(start) and ("[imports]", "0.0%", "15.0%", "0") in table(start)
    assert chosen["chosen"] == "hard" and chosen["own-lines"] == [["0", "70", "A.lean:9 "]]
    sear.run("export", "-o", "out.svg")
    assert drive("searchSvg=[imports]", file="out.svg")[1]["status"].endswith(": 15.0% match")


def test_the_heap_has_every_measure(sear, build, drive):
    sear.run("trace", "--allocs", "-o", "a.sear", build("traced/heap.c", "-g", "-fno-builtin"))
    sear.run("export", "-o", "out.html")
    measures = {"peak": "bytes", "allocated": "bytes", "leaked": "bytes", "temporary": "blocks", "lost": "bytes"}
    start, *screens, by_blocks = drive(*(f"button={measure.title()}" for measure in measures), "metric=allocated-blocks")
    assert "Nothing to show" not in start["text"] and ["Leaked", "777 B", "1", "100.0% of the bytes: leak"] in start["heap"]
    for (measure, unit), screen in zip(measures.items(), screens):
        stacks, functions = memory(sear, "--show", measure), memory(sear, "--show", measure, "--by", "function")
        assert [measure.title(), size(stacks[f"{measure}_bytes"]), f"{stacks[f'{measure}_blocks']:,}"] in [row[:3] for row in start["heap"]]
        assert table(screen) == expected(functions, size if unit == "bytes" else "{:,}".format)
        assert [[line.split()[0] for line in stack] for stack in screen["stacks"]][:2] == [
            [f"{share(row[f'{measure}_{unit}'], functions['total'])},", *(frame["name"] for frame in row["stack"])]
            for row in stacks["rows"] if row[f"{measure}_{unit}"]][:2]
    assert table(by_blocks) == expected(memory(sear, "--show", "allocated", "--sort", "blocks", "--by", "function"))
    assert screens[2]["callers"] == [["100.0%", "777 B", "known", ""]] and "777 B in 1 block" in screens[2]["stacks"][0][0]
    sear.run("memory", "--show", "temporary", "-o", "out.html")
    assert [table(screen) for screen in drive("button=Leaked")] == [table(screens[3]), table(screens[2])]


def test_a_milestone_adds_retained_blocks(sear, build, drive):
    sear.run("trace", "--allocs", instrumented(build, "heap.c", "gcc", "-fno-builtin"), "requests")
    sear.run("memory", "--milestone", "request", "-o", "out.html")
    assert table(drive()[0]) == expected(memory(sear, "--milestone", "request", "--by", "function"), size)


def test_a_trace_has_a_timeline_of_its_calls(sear, drive):
    # Which calls are wide enough for a name depends on their times, so the trace is a stored one.
    shutil.copy(FIXTURES / "trace-v1.sear", sear.folder)
    sear.run("export", "-o", "out.html")
    call = min((call for call in single_calls(sear) if call["name"] == "churn"), key=lambda call: call["start_ns"])
    start, zoomed, leaked = drive("call=churn", "metric=leaked")
    assert [(row[4], *row[:3]) for row in start["functions"]] == expected(sear.report(), duration)
    text = sear.run("report", "--format", "csv").stdout
    for shown, row in zip(start["functions"], csv.DictReader(text.splitlines()), strict=True):
        assert shown[6:] == [duration(int(row[measure])) for measure in ["mean", "max", "median", "p99"]]
    assert zoomed["figures"]["Max"] == duration(max(one["duration_ns"] for one in single_calls(sear) if one["name"] == "churn"))
    assert "right to within 1.6%" in zoomed["text"]
    assert [box["name"] for box in start["calls"] if box["row"] in (1, 2)] == ["main", "request", "request", "request"]
    churn = next(box for box in zoomed["calls"] if box["name"] == "churn")
    assert (churn["row"], zoomed["chosen"]) == (1 + call["depth"], "churn")
    first, last = map(int, re.search(r"calls=(\d+)-(\d+)", zoomed["address"]).groups())
    assert first <= call["start_ns"] <= last - call["duration_ns"]
    assert churn["percent"] == pytest.approx(100 * call["duration_ns"] / (last - first), abs=1) and churn["percent"] >= 90
    assert zoomed["callAxis"][::2] == [duration(first), f"+{duration(last - first)}"]
    assert "leak" in [box["name"] for box in leaked["boxes"]] and leaked["range"] == []


@pytest.mark.once
def test_the_timeline_says_which_calls_it_lacks(sear, build):
    sear.run("trace", instrumented(build, "calls.c", "gcc"), "crowd", "41")
    sear.run("export", "-o", "out.html")
    count, least, unit, time = re.search(r"lacks ([\d,]+) calls shorter than ([\d.]+) (\S+), with (.*?) in all",
                                         browsers.drive(sear)[0]["text"]).groups()
    least_ns = 2 ** round(math.log2(float(least) * 1000 ** ["ns", "µs"].index(unit)))
    [short] = json.loads(sear.run("query", "-f", "json", f"select count(*) n, sum(duration_ns) ns from calls where duration_ns < {least_ns}").stdout)
    assert (count, time) == (f"{short['n']:,}", duration(short["ns"]))


def test_a_roofline_lists_its_loops_beside_the_chart(sear, drive):
    shutil.copy(FIXTURES / "roofline-v1.sear", sear.folder)
    sear.run("export", "-o", "out.html")
    start, by_row, by_point, dark, narrow = drive('click=tr[data-loop="1"]', 'click=g[data-loop="2"] rect', "dark", "width=420")
    titles, *numbers = narrow["loopEdges"]
    assert numbers == [titles] * len(start["loops"])
    text, rows = sear.run("report").stdout, sear.report()["rows"]
    assert len(start["loops"]) + len(start.get("small-loops", [])) == len(rows)
    for shown in start["loops"]:
        row = rows[int(shown[0]) - 1]
        assert re.search(" +".join(map(re.escape, [*shown[:-1], row["name"]])), text) and shown[-1].endswith(row["verdict"])
    assert (by_row["chosenLoops"], by_row["chosen"]) == (["tr 1", "g 1"], rows[0]["name"])
    assert (by_point["chosenLoops"], by_point["chosen"]) == (["tr 2", "g 2"], rows[1]["name"])
    assert dark["plot"] == ["rgb(28, 28, 32)", "rgb(235, 235, 238)"]


def test_a_loop_leads_to_its_own_function_among_namesakes(sear, drive):
    made = Recording(kind="roofline", period_ns=10**6)
    app = made.add("MODS", path="/bin/app")
    made.tables["LOOP"] = []
    for file, cost in [("/src/a.c", 70), ("/src/b.c", 30)]:
        place = made.location((made.function(app, "twin", file, 1), 2))
        made.sample([place], cost)
        made.tables["LOOP"].append({"thread": 0, "location": place, "entries": 1, "trips": 9, "samples": cost})
    made.save(sear)
    sear.run("export", "-o", "out.html")
    _, second, first = drive('click=tr[data-file="b.c"]', 'click=tr[data-file="a.c"]')
    assert "30 samples itself" in second["text"] and "70 samples itself" in first["text"]


def test_the_legend_of_an_svg_fits_with_many_categories(sear, drive):
    made = Recording()
    lean = made.add("MODS", path="/lib/libleanshared.so")
    symbols = ["l_List_map", "lean_dec_ref_cold", "l_Lean_Meta_simp", "lean_io_as_task", "lean::type_checker::infer", "lean::ir::interpreter::call"]
    for module, symbol in [*((lean, symbol) for symbol in symbols), (made.add("MODS", path="[kernel]"), "read"), (made.add("MODS", path="/bin/app"), "main")]:
        made.sample([made.location((made.function(module, symbol, symbol=symbol), 0))], 1)
    made.save(sear)
    sear.run("export", "-o", "out.svg")
    [screen] = drive(file="out.svg")
    *_, legend, controls = screen["head"]
    assert screen["text"].count("■") >= 7 and legend["right"] < 1024
    assert legend["bottom"] <= controls["top"] + 2 and controls["bottom"] <= screen["graphTop"]


def test_a_filter_is_stated(known, drive):
    flags = ["--from", "150ms", "--to", "450ms", "--focus", "parse|copy"]
    for name in ["out.html", "out.svg"]:
        known.run("export", *flags, "-o", name)
        [screen] = drive(file=name)
        assert "--from 150ms --to 450ms --focus 'parse|copy'" in screen["text"] and "whole run" not in screen["text"]


def test_a_file_without_calls_shows_no_totals(sear, drive):
    (sear.folder / "cachegrind.out").write_text("events: Ir\nfn=main\n1 5\nfn=copy\n2 15\n")
    sear.run("export", "cachegrind.out", "-o", "out.html")
    [screen] = drive()
    assert boxes(screen) == [(0, "all", 100), (1, "copy [without calls]", 75), (1, "main [without calls]", 25)]
    assert screen["functions"][0][:2] == ["75.0%", "15"] and "15 instructions itself\n" in screen["text"]


def test_a_colon_in_the_unit_stays_out_of_the_names(sear, drive):
    (sear.folder / "cachegrind.out").write_text("events: cycles:u\nfn=a: b\n1 5\n")
    sear.run("export", "cachegrind.out", "-o", "out.svg")
    assert drive(file="out.svg")[0]["text"].splitlines()[-2:] == ["all", "a: b [without calls]"]


def test_a_box_drops_the_outer_scopes_of_a_long_name(sear, drive):
    save_stacks(sear, {("main", "Lean.Meta." * 50 + "whnf.go" + "x" * 300): 5, ("main", "outer::" * 50 + "y" * 300): 4})
    sear.run("export", "-o", "out.html")
    assert [box["name"] for box in drive()[0]["boxes"][2:]] == ["whnf.go" + "x" * 300, "y" * 300]


def test_names_stay_text(sear, drive):
    names = [*HOSTILE, "</script><img src=x onerror=alert(1)>", "<!--<script>"]
    names = ["__proto__", "constructor", *names]
    with_functions(sear, dict(zip(names, names)))
    sear.run("export", "-o", "out.html")
    start, found = drive("search=xxx")
    shown = {row[0] for row in table(start)}
    assert len(shown) == len(names) and shown >= {*names[:2], *names[-2:], "bad\\xff"} and found["chosen"] == "x" * 5000


def test_the_address_stays_text(known, drive):
    known.run("export", "-o", "out.html")
    [start] = drive()
    for text in ["__proto__", "<img src=x onerror=alert(1)>"]:
        fields = dict.fromkeys(["metric", "from", "thread", "sort", "function", "loop", "calls", "zoom", "__proto__"], text)
        [screen], [searched] = drive(address=f"#{urlencode(fields)}"), drive(address=f"#{urlencode({'search': text})}")
        assert screen["text"] == start["text"] and searched["matched"] == "No name matches"


def test_the_table_is_text_and_sources_need_a_flag(sear):
    save_hot(sear)
    plain = sear.run("export", "-f", "html").stdout
    assert '<td class="name">hot</td>' in plain and "hot.c:6" in plain and "values[count]" not in plain
    assert "values[count]" in sear.run("export", "-f", "html", "--source").stdout
    (sear.folder / "hot.c").write_text("secret\n" * 9)
    text = sear.run("export", "-f", "html", "--source").stdout
    assert "secret" not in text and "changed since" in text


def test_an_empty_recording_says_so(sear):
    Recording().save(sear)
    text = sear.run("export", "-f", "html").stdout
    assert "The recording is empty" in text and "<script" not in text


def test_the_server_has_the_page(known):
    with serving(known, "open", "--viewer", "html", "--port", "0") as served:
        assert f"{served.base}/report.html" in served.text
        status, headers, body = served.request("GET", f"{served.base}/report.html")
        assert (status, headers["Content-Type"]) == (200, "text/html; charset=utf-8")
        assert b">parse<" in body and body.endswith(b"</html>\n")
