"""The two passes of a roofline, and its reports."""

import csv
import io
import json
import re
import shutil
import signal
import xml.etree.ElementTree as ElementTree

import pytest
from harness import PATIENCE, ROOT, STATISTICAL, assert_share, wait_until
from rooflines import compile_loops, measure, needs_translator, roofline
from test_show import terminal  # noqa: F401

ENGINES = ["plugin", pytest.param("translator", marks=needs_translator)]
FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def flows(sear):
    return compile_loops(sear, "flows.c", "-O2")


@pytest.mark.parametrize("engine", ENGINES)
def test_both_passes_get_the_input_and_one_shows_the_output(sear, flows, engine):
    (sear.folder / "numbers").write_text("skipped\n700\n42\n")
    with open(sear.folder / "numbers", "rb", buffering=0) as file:
        file.seek(len("skipped\n"))
        for source in ({"stdin": file}, {"input": "700\n42\n"}):
            done = measure(sear, "roofline", "--engine", engine, flows, "input", **source)
            assert done.stdout == "out 700\nout 42\n"
            assert done.stderr.count("err 700") == 1 and "the program runs twice" in done.stderr
            assert sear.report().row("spin")["flops"] == 742
            assert not sear.report().says("different work")


def test_an_input_that_stays_open_does_not_hold_the_run(sear, flows):
    done = measure(sear, "roofline", flows, "spin", wrapper=["sh", "-c", 'yes | "$@"', "sh"])
    assert "spin" in done.stderr


@pytest.mark.parametrize("engine", ENGINES)
def test_time_goes_to_the_right_loop(sear, flows, engine):
    report = roofline(sear, "--engine", engine, flows, "halves", "40000000")
    long, short = sorted(report["rows"], key=lambda row: -(row["flops"] or 0))[:2]
    assert (long["flops"], short["flops"]) == pytest.approx((240_000_000, 80_000_000), rel=1e-6)
    assert long["line"] > short["line"]
    assert long["samples"] + short["samples"] > 0.95 * report["total"], STATISTICAL
    assert_share(long["samples"], report["total"], 0.75, slack=0.05)
    assert report["rows"][:2] == [long, short]
    assert short["seconds_error"] == pytest.approx(short["seconds"] / short["samples"] ** 0.5, rel=1e-4)
    assert long["roof"] == "scalar" and "vectors" not in long["verdict"], STATISTICAL
    assert "±" in sear.run("report").stdout


@pytest.mark.timing
@pytest.mark.once
@pytest.mark.parametrize("engine", ENGINES)
def test_a_matmul_has_the_rate_that_it_measures_itself(sear, engine):
    done = measure(sear, "roofline", "--engine", engine, compile_loops(sear, "timed_matmul.c", "-O2"))
    assert sear.report().row("matmul")["gflops"] == pytest.approx(float(done.stdout), rel=0.03), STATISTICAL


@needs_translator
def test_the_engine_is_chosen_by_the_program(sear, flows, build):
    assert "with the plugin" in measure(sear, "record", "-s", "roofline", "-o", "out/", "env", flows, "spin").stderr
    assert sear.report("out").row("spin")["flops"] == 1000
    plain = build("loops/flows.c", "-g")
    assert "with the translator" in measure(sear, "roofline", plain, "spin").stderr
    assert sear.report().row("spin")["flops"] == 1000
    assert roofline(sear, "--engine", "plugin", plain, "spin", status=125).says("build it with `sear cc`")


@pytest.mark.parametrize("engine", ENGINES)
def test_stray_flops_get_no_advice_and_no_point(sear, engine):
    report = roofline(sear, "--engine", engine, compile_loops(sear, "stray_flops.c", "-O2", "-lm"))
    assert report.row("hash")["flops"] == 200
    assert report.row("hash")["verdict"].endswith("; hardly any floating-point work")
    if engine == "plugin":
        assert "no floating-point work was seen" in report.row("sines")["verdict"]
    assert re.search(r"<0\.001 +[\d.]+ +<0\.001 +- .* hash ", sear.run("report").stdout)
    chart = "".join(ElementTree.fromstring(sear.run("export", "-f", "svg", "-o", "-").stdout).itertext())
    assert re.search(r"hash .* · not in the chart", chart) and "Not drawn" in chart
    slowest = re.search(r'data-loop="1".*?title="(.*?)"', sear.run("export", "-f", "html", "-o", "-").stdout)[1]
    assert slowest == report.names()[0] and 'title="hash"' in sear.run("export", "-f", "html", "-o", "-").stdout
    assert "another precision or number of threads" in chart


@needs_translator
def test_time_in_the_kernel_is_noted(sear):
    report = roofline(sear, "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=300")
    is_sampled = "kernel included" in sear.run("report").stdout
    assert report.says("Loops' times include it" if is_sampled else "Loops' times leave it out")


def test_passes_that_differ_and_programs_that_fail(sear, flows):
    def twice(first, second, **options):
        (sear.folder / "ran").unlink(missing_ok=True)
        return roofline(sear, "sh", "-c", f"if [ -e ran ]; then {second}; else touch ran; {first}; fi", **options)

    report = twice(f"{flows} spin", f"{flows} spin 10; echo locked >&2; exit 4", status=4)
    assert report.says('the counting pass with 4 after saying "locked"') and report.row("spin")["flops"] == 10
    assert twice(f"{flows} exit", f"{flows} spin", status=3).says("timing pass ended with status 3")
    report = twice(f"{flows} halves 30000000", f"{flows} spin")
    assert report.says("some loops ran only in the first") and report.says("Rates are withheld")
    assert roofline(sear, flows, "none").says("No loops were found")
    assert "not found" in measure(sear, "roofline", "no-such-program", status=127).stderr
    assert "two whole runs" in sear.error("record", "-s", "roofline", "-d", "1", flows, status=125)
    assert "goes with -s roofline" in sear.error("record", "--engine", "plugin", flows, status=125)


def test_an_interrupted_first_pass_is_kept_and_not_repeated(sear, flows):
    run = sear.start("roofline", "sh", "-c", f"echo >> runs; exec {flows} spin 90000000000")
    wait_until((sear.folder / "runs").exists)
    run.send_signal(signal.SIGTERM)
    run.communicate(timeout=PATIENCE)
    assert run.returncode == 128 + signal.SIGTERM
    assert (sear.folder / "runs").read_text() == "\n" and sear.report().says("interrupted")


@pytest.fixture
def released(sear):
    shutil.copy(FIXTURES / "roofline-v1.sear", sear.folder / "old.sear")
    return sear


def test_the_released_recording_opens(released):
    rows = list(csv.DictReader(io.StringIO(released.run("report", "old.sear", "--format", "csv").stdout)))
    kept = list(csv.DictReader((FIXTURES / "roofline-v1.csv").open()))
    assert [{key: row[key] for key in kept[0]} for row in rows] == kept
    report = released.report("old.sear")
    assert report["kind"] == "roofline" and report.row("triad")["intensity"] == pytest.approx(1 / 12, rel=1e-5)
    peaks = {(roof["precision"], roof["width"]) for roof in report["roofs"] if roof["kind"] == "compute"}
    assert {("double", 64), ("single", 32), ("double", 256)} <= peaks
    matmul = report.row("matmul")
    roof = next(roof for roof in report["roofs"] if (roof["name"], roof["threads"]) == (matmul["roof"], 1))
    assert matmul["roof_share"] == pytest.approx(matmul["bytes"] / matmul["seconds"] / 1e9 / roof["value"], rel=1e-4)
    text = released.run("report", "old.sear").stdout
    assert "core asks for" in text and f"matmul: {matmul['verdict']}." in text
    assert released.report("old.sear", "--top", "2").names() == report.names()[:2]
    assert "main" in released.run("report", "old.sear", "--tree").stdout
    assert "cannot be filtered" in released.error("report", "old.sear", "--focus", "triad")


def test_the_other_views_have_the_loops(released, terminal):  # noqa: F811
    matmul = released.report("old.sear").row("matmul")
    assert str(matmul["flops"]) in released.run("query", "old.sear", "select flops from loops where name = 'matmul'").stdout.replace(",", "")
    assert matmul["verdict"] in released.run("export", "old.sear", "-f", "html", "-o", "-").stdout
    screen = terminal.start("old.sear")
    assert "matmul  kernels.c:58" in screen and matmul["verdict"] in screen
    terminal.shows("^" + re.escape(released.report("old.sear")["rows"][1]["verdict"]), "Down")
    terminal.shows("Self", "Tab")


def test_rooflines_add_up(released):
    released.run("merge", "old.sear", "old.sear", "-o", "sum.sear")
    one, two = (released.report(name).row("matmul") for name in ("old.sear", "sum.sear"))
    assert (two["flops"], two["gflops"], two["roof"]) == (2 * one["flops"], one["gflops"], one["roof"])


def test_the_chart_puts_each_loop_at_its_figures(released):
    chart = ElementTree.fromstring(released.run("export", "old.sear", "-f", "svg", "-o", "-").stdout)
    texts = [text for text in chart.iter() if text.tag.endswith("text")]

    def place(label, anchor, coordinate):
        return next(float(text.get(coordinate)) for text in texts if (text.text, text.get("text-anchor")) == (label, anchor))

    x1, x10 = place("0.01", "middle", "x"), place("0.1", "middle", "x")
    y1, y10 = place("1", "end", "y"), place("10", "end", "y")
    badge = next(text for text in texts if (text.text, text.get("fill")) == ("1", "#fff"))
    matmul = released.report("old.sear").row("matmul")
    assert 0.01 * 10 ** ((float(badge.get("x")) - x1) / (x10 - x1)) == pytest.approx(matmul["intensity"], rel=0.02)
    assert 10 ** ((float(badge.get("y")) - y1) / (y10 - y1)) == pytest.approx(matmul["gflops"], rel=0.02)
    assert {"L1", "L2", "memory", "AVX2", "scalar", "matmul"} <= {text.text.split()[0] for text in texts}


def test_a_diff_pairs_loops_whose_lines_have_moved(sear, flows):
    measure(sear, "roofline", "-o", "old.sear", flows, "halves", "10000000")
    source = sear.folder / "flows.c"
    source.write_text("\n\n" + source.read_text())
    sear.run("cc", "-O2", "flows.c", "-o", "<b>")
    measure(sear, "roofline", "-o", "new.sear", "./<b>", "halves", "40000000")
    first = json.loads(sear.run("diff", "old.sear", "new.sear", "--format", "json").stdout)["rows"][0]
    assert (first["new"]["line"] - first["old"]["line"], first["new"]["flops"] / first["old"]["flops"]) == (2, 4)
    assert first["beyond_noise"], STATISTICAL
    assert "failed" in sear.run("diff", "old.sear", "new.sear", "--fail-above", "20", status=1).stdout
    assert json.loads(sear.run("diff", "old.sear", "old.sear", "--fail-above", "-1", "-f", "json", status=1).stdout)["failed"]
    assert "commands differ" in sear.run("diff", "new.sear", "old.sear", "--fail-above", "-20").stdout
    assert "noise" in sear.run("diff", "old.sear", "old.sear", "--fail-above", "0", "--format", "markdown").stdout
    assert "./<b>" in "".join(ElementTree.fromstring(sear.run("diff", "old.sear", "new.sear", "-f", "svg").stdout).itertext())
