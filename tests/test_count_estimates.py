"""No view passes off a count's sampled tree as exact, or hides what its filters cannot see."""

import json
import re

import pytest
from count_model import Run, parser_run


def diff(sear, *words, **options):
    return json.loads(sear.run("diff", "a.sear", "b.sear", "-f", "json", *words, **options).stdout)


def save_pair(sear, work, error=5):
    """With its callees, parse costs 80 + 3 × work."""
    parser_run().save(sear, "a.sear", tree_error=error)
    parser_run(work=work).save(sear, "b.sear", tree_error=error)


def test_a_change_within_the_error_is_noise(sear):
    save_pair(sear, 13)
    for words in [("--focus", "parse"), ("--ignore", "copy"), ("--hide", "copy")]:
        result = diff(sear, *words)
        assert result["estimated"] and "estimates" in result["warnings"][0]
        assert {(row["noise"], row["significant"]) for row in result["rows"]} == {(10, False)}
        assert result["significant"] == (words[0] == "--hide")
    text = sear.run("diff", "a.sear", "b.sear", "--focus", "parse").stdout
    assert "about 110 instructions" in text and "+9 (+8.18%), within the estimate's error of ±10" in text
    exact = diff(sear)
    assert not exact["estimated"] and not exact["warnings"] and exact["rows"][0]["significant"]
    graph = sear.run("diff", "a.sear", "b.sear", "-f", "svg").stdout
    assert "each box to within 10 instructions" in graph and re.search("<title>parse[^<]*within the estimate", graph)
    save_pair(sear, 20)
    assert re.search(r"≈\+30 .* parse", sear.run("diff", "a.sear", "b.sear", "--focus", "parse").stdout)


@pytest.mark.parametrize("work, limit, status", [
    (10, "0.5", 2), (13, "0.5", 2), (13, "10", 2), (13, "20", 0), (14, "0.5", 1), (6, "0.5", 0), (6, "-5", 2),
    (1, "-10", 0), (10, "-10", 1)])
def test_the_gate_decides_only_beyond_the_error(sear, work, limit, status):
    save_pair(sear, work)
    done = sear.run("diff", "a.sear", "b.sear", "--focus", "parse", "--fail-above", limit, status=status)
    assert ("--contexts function, or with --region" in done.stderr) == (status == 2)


def test_unknown_calls_do_not_change(sear):
    parser_run().save(sear, "a.sear")
    run = parser_run(work=20)
    for places in run.entries:
        run.entries[places] *= places[-1][0][0] != "parse"
    run.save(sear, "b.sear", tree_error=5)
    row = diff(sear, "--focus", "parse")["rows"][0]
    assert (row["name"], row["old_calls"], row["new_calls"]) == ("parse", 3, None)
    assert "Calls" not in sear.run("diff", "a.sear", "b.sear", "--focus", "parse").stdout


def test_contexts_of_two_kinds_compare(sear):
    parser_run().save(sear, "a.sear")
    parser_run().save(sear, "b.sear", "instruction")
    assert diff(sear, "--focus", "parse")["rows"] == []


@pytest.mark.parametrize("words, is_estimate", [
    ("report -f csv", False), ("report -f csv --tree", True), ("report -f csv --focus parse", True),
    ("report -f json", False), ("report -f json --tree", True), ("report -f json --hide copy", True),
    ("report --by category", True), ("report --by module", True),
    ("total", False), ("total --hide copy", False), ("total --focus parse", True),
    ("query SELECT\t*\tFROM\tfunctions", False), ("query SELECT\t*\tFROM\tstacks", True),
    ("query SELECT\t*\tFROM\tfunctions --ignore copy", True), ("export -o a.db", True), ("export -o a.parquet", True),
    ("export -o cg.a.out", False), ("export -o cg.a.out --focus parse", True)])
def test_estimates_say_so(sear, words, is_estimate):
    parser_run().save(sear, "a.sear", tree_error=5)
    done = sear.run(*words.split(" "))
    assert ("estimated, each to within 5 instructions" in done.stdout + done.stderr) == is_estimate


@pytest.mark.parametrize("words", ["report --focus peek", "report --ignore peek", "total --focus peek|copy",
                                   "report --focus peek --no-inline", "diff a.sear a.sear --focus peek --fail-above 1"])
def test_a_filter_that_cannot_see_inlined_code_is_refused(sear, words):
    parser_run().save(sear, "a.sear")
    text = sear.error(*words.split())
    assert ": peek. It misses up to 15 instructions" in text and "--contexts instruction" in text
    parser_run().save(sear, "a.sear", "instruction")
    sear.run(*words.split())


def test_inlined_code_inside_a_selected_call_is_not_missed(sear):
    parser_run().save(sear, "a.sear")
    for pattern, total in [("parse|peek", 110), ("main|peek", 140)]:
        report = sear.report("--focus", pattern)
        assert report["total"] == total and not report.says("cannot see")


def test_a_small_miss_is_named_with_what_it_calls(sear):
    run = Run()

    def main():
        run.call((("main", 2),), "step", lambda: run.execute((("step", 2),), 1000))
        run.call((("main", 3), ("step", 3)), "copy", lambda: run.execute((("copy", 2),), 20))

    run.call(None, "main", main)
    run.save(sear, "a.sear")
    words = ": step. It misses up to 21 instructions"
    assert sear.report("--focus", "step").says(words) and words in sear.run("total", "--focus", "step").stderr
    assert "--contexts instruction" in sear.error("diff", "a.sear", "a.sear", "--focus", "step", "--fail-above", "1")
    assert words in sear.run("diff", "a.sear", "a.sear", "--focus", "step", "--fail-above", "10").stdout
