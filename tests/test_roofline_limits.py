"""The traffic of each level, inner loops, verdicts, and rates that must be withheld."""

import re
import xml.etree.ElementTree as ElementTree

import pytest
from harness import STATISTICAL
from rooflines import compile_loops, needs_translator, roofline

pytestmark = needs_translator

SCALAR = ("-g", "-fno-tree-vectorize", "-fno-unroll-loops")
SMALL, ROWS = 500, 2048
LEVELS = r"L1|L2|L3|memory"


@pytest.fixture
def limits(build):
    return build("loops/limits.c", *SCALAR)


@pytest.fixture(params=["translator", "plugin"])
def either(request, sear, limits):
    return limits if request.param == "translator" else compile_loops(sear, "limits.c", "-O2", *SCALAR)


def modelled(sear, *words):
    report = roofline(sear, *words)
    if not report["run"].get("modelled_caches"):
        pytest.skip("the kernel does not tell the sizes of the caches")
    return report


def test_data_in_l1_make_no_traffic_below_it(sear, either):
    row = modelled(sear, either, "small", "200000").row("small")
    assert row["level"] == "L1" and row["traffic"]["L1"] == row["bytes"] >= 200000 * SMALL * 16
    assert max(row["traffic"][level] for level in ["L2", "L3", "memory"]) < row["bytes"] / 10000
    assert "scalar code that could be vectors" in row["verdict"] and not re.search("L2|L3|memory", row["verdict"]), STATISTICAL


def test_a_stream_moves_three_lines_for_two(sear, either):
    last_level = int(modelled(sear, "true")["run"]["modelled_caches"].rsplit("=", 1)[1].split(",")[0])
    if last_level > 64 << 20:
        pytest.skip("outgrowing this cache takes too long")
    size = 3 * last_level
    report = modelled(sear, either, "streams", "4", str(size))
    row = report.row("streams")
    # Each lower level moves the same bytes, and on a busy machine L3 can be as slow as memory.
    rates = {roof["name"]: roof["value"] for roof in report["roofs"] if roof["threads"] == 1}
    assert rates[row["level"]] <= 1.25 * rates["memory"] and row["stride"] is None
    assert (row["traffic"]["L2"], row["traffic"]["memory"]) == pytest.approx((4 * 3 * size,) * 2, rel=0.1)


@pytest.mark.parametrize("stride, words", [(4096, "conflict misses: its stride of 4,096"), (4160, "large stride of 4,160")])
def test_a_stride_is_named(sear, limits, stride, words):
    row = modelled(sear, limits, "columns", "40000", str(stride)).row("columns")
    assert row["stride"] == stride and "no floating-point work" in row["verdict"]
    assert words in row["verdict"], STATISTICAL
    assert row["traffic"]["L2"] == pytest.approx(40000 * ROWS * 64, rel=0.01)
    # The lines take 128 KB, which an L2 holds only if they spread over its sets.
    beyond = row["traffic"]["L3"] or row["traffic"]["memory"]
    assert beyond / row["traffic"]["L2"] == pytest.approx(1 if stride == 4096 else 0, abs=0.01)


@pytest.mark.parametrize("step, stride", [(64, None), (4160, 4160)])
def test_unrolling_does_not_multiply_a_stride(sear, limits, step, stride):
    assert modelled(sear, limits, "unrolled", "500", str(step)).row("unrolled")["stride"] == stride


@pytest.mark.timing
@pytest.mark.parametrize("kernel, flags, cycles, words", [
    ("recurrence", (), 12, "dependent operations"), ("recurrence", ("-O0",), 12, "dependent operations"),
    ("chase", (), 4, "dependent loads"), ("hash", (), 4, "dependent operations")])
def test_a_chain_is_not_told_to_use_vectors(sear, build, kernel, flags, cycles, words):
    row = modelled(sear, build("loops/limits.c", *SCALAR, *flags), kernel, "100000").row(kernel)
    assert row["chain_cycles"] == pytest.approx(100000 * SMALL * cycles, rel=0.01) and "vectors" not in row["verdict"]
    assert f"a chain of {words}" in row["verdict"], STATISTICAL


def test_a_histogram_is_not_told_to_use_vectors(sear, limits):
    verdict = modelled(sear, limits, "histogram", "200000").row("histogram")["verdict"]
    assert "vectors" not in verdict
    assert "too few samples" not in verdict, STATISTICAL


def test_a_chain_of_misses_is_named(sear, limits):
    verdict = modelled(sear, limits, "far_chase", "15000", str(8 << 20)).row("far_chase")["verdict"]
    assert re.search("cache misses move [78]x the bytes", verdict) and "loads waits for each of its misses" in verdict, STATISTICAL


def test_inner_loops_have_rows(sear, limits):
    outer = modelled(sear, limits, "nested", "300000").row("nested")
    first, second = sorted(outer["loops"], key=lambda row: row["line"])
    assert outer["line"] < first["line"] == second["line"] - 3
    assert [(row["entries"], row["trips"], row["flops"]) for row in [outer, first, second]] == [
        (1, 300000, 4 * 300000 * SMALL), *[(300000, 300000 * SMALL, share * 300000 * SMALL) for share in [3, 1]]]
    assert first["samples"] + second["samples"] <= outer["samples"] and first.keys() == outer.keys()
    text = sear.run("report").stdout
    # Samples decide the order of the rows, and so their numbers.
    assert re.search(rf"^1\.[12] .*   nested +limits.c:{second['line']}$", text, re.MULTILINE), STATISTICAL
    assert "modelled" in text
    chart = ElementTree.fromstring(sear.run("export", "-f", "svg", "-o", "-").stdout)
    assert {"1", "1.1", "1.2"} <= set(chart.itertext())
    sear.run("merge", "profile.sear", "profile.sear", "-o", "sum.sear")
    twice = sear.report("sum.sear").row("nested")
    assert sorted(row["flops"] for row in twice["loops"]) == [2 * second["flops"], 2 * first["flops"]]


def test_the_chart_has_a_point_for_each_level(sear, limits):
    row = modelled(sear, limits, "streams", "3000", str(128 << 10)).row("streams")
    chart = ElementTree.fromstring(sear.run("export", "-f", "svg", "-o", "-").stdout)
    ticks = {text.text: float(text.get("x")) for text in chart.iter() if text.get("text-anchor") == "middle"}
    x = next(float(path.get("d")[1:].split()[0]) for path in chart.iter() if path.tag.endswith("path") and path[0].text == "L2")
    assert 0.01 * 10 ** ((x - ticks["0.01"]) / (ticks["0.1"] - ticks["0.01"])) == pytest.approx(
        row["flops"] / row["traffic"]["L2"], rel=0.02)


def test_without_the_model_no_level_is_named(sear, either):
    row = roofline(sear, "--no-cache-sim", either, "streams", "12000", str(128 << 10)).row("streams")
    assert (row["level"], row["traffic"]) == (None, None)
    assert row["gflops"], STATISTICAL
    assert not re.search(LEVELS, row["verdict"]) and "no cache model ran" in row["verdict"], STATISTICAL


@pytest.mark.timing
@pytest.mark.parametrize("kernel, flags", [("clock_gettime", ()), ("clock_gettime", ("-O0",)), ("clock", ()), ("timer", ())])
def test_a_run_for_a_fixed_time_gets_no_rate(sear, build, kernel, flags):
    report = roofline(sear, build("loops/limits.c", *SCALAR, *flags), kernel)
    row = report.row("small")
    # A timer shows only in the times of the two passes.
    assert report.says("Rates are withheld") and row["seconds"] > 0, STATISTICAL if kernel == "timer" else kernel
    assert (row["gflops"], row["gbytes"], row["roof"]) == (None, None, None) and "no rate" in row["verdict"]


def test_lost_samples_inflate_no_rate(sear, limits):
    # sear sleeps through the first run of the loop in the timing pass, so its rings overflow.
    script = (f"if [ -e ran ]; then {limits} small 1500000; else touch ran; "
              f"kill -STOP $PPID; {limits} small 1350000; kill -CONT $PPID; {limits} small 150000; fi")
    report = roofline(sear, "--no-cache-sim", "--rate", "20000", "sh", "-c", script)
    row = dict(report.row("small"))
    assert report["lost"] > row["samples"] / 5 > 10, STATISTICAL
    assert (row["gflops"], row["gbytes"], row["roof"]) == (None, None, None) and "no rate" in row["verdict"]
    assert row["seconds_error"] > row["seconds"] / 5 and report.says("could make them too high")
    assert "its times may be too low" in sear.run("diff", "profile.sear", "profile.sear").stdout


def test_the_plugin_withholds_it_too(sear):
    assert roofline(sear, compile_loops(sear, "limits.c", "-O2"), "clock").row("small")["gflops"] is None


@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_a_stopwatch_around_fixed_work_keeps_its_rate(sear, build, flags):
    assert roofline(sear, build("loops/limits.c", *SCALAR, *flags), "stopwatch", "500").row("small")["gflops"], STATISTICAL
