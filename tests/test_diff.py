"""Differences between recordings whose every number is known."""

import json
import re
import xml.dom.minidom

import pytest
from count_model import parser_run
from format_writer import Recording
from known import HOSTILE, save_known


def diff(sear, *words, **options):
    return json.loads(sear.run("diff", "-f", "json", *words, **options).stdout)


def save_samples(sear, name, costs, **facts):
    made = Recording(**{"rate_hz": 1000, "exit_status": 0, **facts})
    modules = {}
    for function, cost in costs.items():
        module, function = function if isinstance(function, tuple) else ("app", function)
        modules[module] = modules.get(module) or made.add("MODS", path=module)
        made.sample([made.location((made.function(modules[module], function), 0))], cost)
    made.save(sear, name)


def test_counts_and_the_limit(sear):
    (sear.folder / ".sear").mkdir()
    parser_run("parse.isra.0").save(sear, ".sear/base.sear", module="/bin/old")
    parser_run("parse.constprop.3", work=17).save(sear, ".sear/head.sear", module="/bin/new")
    result = diff(sear, "base", "head")
    assert [result[key] for key in ["old", "new", "change", "percent", "warnings"]] == [140, 161, 21, 15, []]
    assert [(row["name"], row["change"], row["new_total"] - row["old_total"]) for row in result["rows"]] == [
        ("parse", 21, 21), ("main", 0, 21)]
    assert re.search(r"\+21 +\+60.00% +35 +56 +parse", sear.run("diff", "base", "head").stdout)
    assert "| `parse` | `new` | +21 | +60.00% | 35 | 56 |" in sear.run("diff", "base", "head", "-f", "markdown").stdout
    assert diff(sear, "base", "head", "--fail-above", "14.9%", status=1)["failed"]
    for words in [("base", "head", "--fail-above", "15"), ("base", "head", "--fail-above", "250%"),
                  ("head", "base", "--fail-above", "0"), ("head", "head", "--fail-above", "0")]:
        assert not diff(sear, *words)["failed"]
    assert "base" in sear.error("diff", "bass", "head").splitlines()[1]
    assert "itself" in sear.error("diff", "base", "head", "-o", ".sear/base.sear")
    assert "OLD NEW" in sear.error("diff", "base")


def test_a_limit_does_not_judge_across_architectures(sear):
    for name in ["x86_64", "aarch64"]:
        save_samples(sear, f"{name}.sear", {"work": 1000}, architecture=name)
    save_samples(sear, "unknown.sear", {"work": 1000})
    assert "x86_64 and aarch64.sear on aarch64" in sear.error("diff", "x86_64.sear", "aarch64.sear", "--fail-above", "50%")
    assert "architectures differ" in sear.run("diff", "x86_64.sear", "aarch64.sear").stdout
    for other in ["x86_64.sear", "unknown.sear"]:
        assert not diff(sear, "x86_64.sear", other, "--fail-above", "50%")["failed"]


@pytest.mark.parametrize("words", [["import"], ["import", "--metric", "samples"], ["merge", "whole.sear"]], ids=" ".join)
def test_a_limit_does_not_judge_what_was_made_of_a_damaged_recording(sear, words):
    save_samples(sear, "whole.sear", {"work": 1000})
    (sear.folder / "cut.sear").write_bytes((sear.folder / "whole.sear").read_bytes()[:-1])
    sear.run(*words, "cut.sear", "-o", "made.sear")
    assert "made.sear is incomplete" in sear.run("diff", "whole.sear", "made.sear", "--fail-above", "500%", status=2).stderr


@pytest.mark.parametrize("work, shown", [(10 ** 8 - 2, "-6 (-0.000002%)"), (10 ** 8 + 4000, "+12,000 (+0.004%)"),
                                         (10 ** 8 + 10 ** 6, "+3,000,000 (+1.00%)")])
def test_a_tiny_change_shows_its_first_digit(sear, work, shown):
    parser_run("parse", work=10 ** 8).save(sear, "a.sear")
    parser_run("parse", work=work).save(sear, "b.sear")
    assert f"Change   {shown}" in sear.run("diff", "a.sear", "b.sear").stdout


@pytest.mark.parametrize("old, new", [
    ("f(int) [clone .isra.0]", "f(int) [clone .constprop.1] [clone .cold]"), ("f.llvm.123", "f.llvm.98765"),
    ("g::{closure#0}", "g::{closure#2}"), ("a::b::h0123456789abcdef", "a::b::hfedcba9876543210"),
    ("main::$_0::operator()()", "main::$_12::operator()()"), ("List.map [arity↓] .part.0", "List.map [arity↓]"),
    ("memcpy@@GLIBC_2.14", "memcpy")])
def test_names_that_move_are_matched(sear, old, new):
    save_samples(sear, "a.sear", {old: 100, "step1": 500})
    save_samples(sear, "b.sear", {new: 100, "step2": 500})
    assert sorted(row["name"] for row in diff(sear, "a.sear", "b.sear")["rows"]) == ["step1", "step2"]


def test_one_name_in_two_modules_stays_apart(sear):
    save_samples(sear, "a.sear", {("liba.so.1", "init"): 100, ("libb-0123456789abcdef.so", "init"): 900})
    save_samples(sear, "b.sear", {("liba.so.2", "init"): 700, ("libb-fedcba9876543210.so", "init"): 900})
    assert [(row["module"], row["change"]) for row in diff(sear, "a.sear", "b.sear")["rows"]] == [("liba.so.2", 600)]


def test_samples_are_told_from_noise(sear):
    save_samples(sear, "a.sear", {"big": 10000, "small": 100})
    save_samples(sear, "b.sear", {"big": 10200, "small": 200})
    result = diff(sear, "a.sear", "b.sear", "--fail-above", "1%")
    assert (result["noise"], result["significant"]) == (int(3 * 20500 ** 0.5), False)
    assert [(row["name"], row["significant"]) for row in result["rows"]] == [("small", True), ("big", False)]
    assert "big" not in sear.run("diff", "a.sear", "b.sear").stdout
    save_samples(sear, "c.sear", {"big": 12000})
    sear.run("diff", "a.sear", "c.sear", "--fail-above", "1%", status=1)
    save_samples(sear, "fast.sear", {"big": 40000, "small": 400}, rate_hz=4000)
    result = diff(sear, "a.sear", "fast.sear")
    assert result["change"] == 0 and "rates differ" in result["warnings"][0]


@pytest.mark.parametrize("setting, words", [
    ({"engine": "callgrind"}, "engines differ"), ({"cpu_profile": "x86-64-v3"}, "--cpu"),
    ({"hermetic": 1}, "--hermetic differs: off in the old run, on in the new."),
    ({"region": "main"}, "--region"), ({"threads": 2}, "several threads"), ({"exit_status": 3}, "exit status 3"),
    ({"incomplete": 1}, "incomplete")])
def test_warnings(sear, setting, words):
    parser_run().save(sear, "a.sear")
    parser_run().save(sear, "b.sear", **setting)
    done = sear.run("diff", "a.sear", "b.sear")
    assert done.stdout.count(words) == 1 and done.stderr == ""


def test_each_warning_is_printed_once(sear):
    parser_run().save(sear, "a.sear", threads=2, lost=4)
    for output in [("-f", "text"), ("-f", "markdown"), ("-f", "json"), ("-o", "out.txt"), ("-o", "out.svg")]:
        log = sear.run("diff", "a.sear", "a.sear", *output, wrapper=["sh", "-c", '"$@" 2>&1', "sh"]).stdout
        assert [log.count("several threads"), log.count("lost 4 events")] == [1, 1], output
    assert "several threads" in sear.run("diff", "a.sear", "a.sear", "-f", "json").stderr


@pytest.mark.parametrize("command", ["stat", "record"])
@pytest.mark.parametrize("new, seen", [
    (["true", "big.txt"], None), (["true", "small one"], "big.txt where the new has 'small one'."), (["true"], "big.txt where the new has nothing."),
    (["/bin/true", "big.txt"], "true where the new has /bin/true."), (["/bin/true", "big.txt", "-q"], "nothing where the new has -q."),
    (["echo", "small"], "true big.txt where the new has echo small."), (["env", "A=1", "true", "big.txt"], "nothing where the new has env A=1."),
    (["true", "-q", "big.txt"], "nothing where the new has -q.")])
def test_commands_that_differ_get_a_warning(sear, command, new, seen):
    sear.run(command, "-o", "a.sear", "--", "true", "big.txt")
    sear.run(command, "-o", "b.sear", "--", *new)
    warnings = [line for line in diff(sear, "a.sear", "b.sear")["warnings"] if "commands differ" in line]
    assert [line.split(": the old has ")[1] for line in warnings] == [seen] * bool(seen)


def test_the_name_of_an_imported_file_is_no_command(sear):
    for name in ["a.folded", "b.folded"]:
        (sear.folder / name).write_text("main 5\n")
    assert diff(sear, "a.folded", "b.folded")["warnings"] == []


def test_a_negative_limit_demands_an_improvement(sear):
    parser_run(work=30).save(sear, "200.sear")
    parser_run().save(sear, "140.sear")
    for old, new, limit, fails in [(200, 140, "-10%", False), (200, 140, "-30", False), (200, 140, "-30.1%", True),
                                   (200, 200, "-0.001%", True), (200, 200, "-0", False), (140, 200, "-10%", True)]:
        result = diff(sear, f"{old}.sear", f"{new}.sear", "--fail-above", limit, status=int(fails))
        assert (result["failed"], result["limit_percent"]) == (fails, float(limit.rstrip("%")))
    assert "passed: the total fell by 10% or more" in sear.run("diff", "200.sear", "140.sear", "--fail-above=-10%").stdout
    for limit in ["-101%", "--1", "-+1", "-"]:
        assert "-10%" in sear.error("diff", "200.sear", "140.sear", "--fail-above", limit)


def test_noise_is_no_improvement(sear):
    for cost in [100, 80, 50]:
        save_samples(sear, f"{cost}.sear", {"main": cost})
    sear.run("diff", "100.sear", "80.sear", "--fail-above", "-10%", status=1)
    sear.run("diff", "100.sear", "50.sear", "--fail-above", "-10%")


def test_what_cannot_be_judged_is_refused(sear):
    parser_run().save(sear, "a.sear")
    parser_run().save(sear, "short.sear", incomplete=1)
    save_known(sear)
    assert "'sample'" in sear.error("diff", "a.sear", "made.sear")
    assert "incomplete" in sear.error("diff", "a.sear", "short.sear", "--fail-above", "1")
    parser_run("scan").save(sear, "renamed.sear")
    assert "passes the filters" in sear.error("diff", "a.sear", "renamed.sear", "--focus", "parse", "--fail-above", "1")


@pytest.mark.parametrize("ending", [{"exit_status": 1}, {"exit_signal": 11}])
def test_a_run_that_began_to_fail_does_not_pass_the_gate(sear, ending):
    parser_run().save(sear, "good.sear")
    parser_run().save(sear, "bad.sear", **ending)
    assert "failed" in sear.error("diff", "good.sear", "bad.sear", "--fail-above", "1")
    sear.run("diff", "bad.sear", "bad.sear", "--fail-above", "1")
    sear.run("diff", "bad.sear", "good.sear", "--fail-above", "1")


def test_flame_graph_shows_growth_and_what_is_gone(sear):
    save_samples(sear, "a.sear", {"same": 1000, "grown": 1000, "gone": 500})
    save_samples(sear, "b.sear", {"same": 1010, "grown": 2000})
    sear.run("diff", "a.sear", "b.sear", "-o", "x.svg")
    boxes = xml.dom.minidom.parse(str(sear.folder / "x.svg")).getElementsByTagName("rect")
    assert {box.previousSibling.firstChild.data: box.getAttribute("style").split(",")[0] for box in boxes[1:]} == {
        "grown: 1,000 → 2,000 samples, +100.00%": "fill:hsl(6",
        "same: 1,000 → 1,010 samples, +1.00%, within noise": "fill:#e4e4e7",
        "gone: 500 → 0 samples, gone": "fill:hsl(214"}


def test_names_stay_text(sear):
    names = [*HOSTILE, "a|b`c\\|", "@team"]
    save_samples(sear, "a.sear", dict.fromkeys(names, 100), argument="<img>")
    save_samples(sear, "b.sear", dict.fromkeys(names, 900))
    assert len(diff(sear, "a.sear", "b.sear")["rows"]) == len(names)
    assert "\033" not in sear.run("diff", "a.sear", "b.sear").stdout
    xml.dom.minidom.parseString(sear.run("diff", "a.sear", "b.sear", "-f", "svg").stdout)
    text = sear.run("diff", "a.sear", "b.sear", "-f", "markdown").stdout
    assert "<img>" not in text
    assert len(re.findall(r"^\| `(?:[^`|]|\\\|)+` \| `app` \| \+800 ", text, re.MULTILINE)) == len(names)


@pytest.mark.parametrize("settings", [{}, {"cpu_profile": "x86-64-v3", "hermetic": 1, "region": "main"}])
def test_a_count_and_its_callgrind_export_are_the_same(sear, settings):
    parser_run().save(sear, "a.sear", argument="my app", **settings)
    sear.run("export", "a.sear", "-o", "cg.a.out")
    for sides in [("a.sear", "cg.a.out"), ("cg.a.out", "a.sear")]:
        result = diff(sear, *sides)
        assert result["warnings"] == [] and not any(row["change"] for row in result["rows"])


def test_code_without_symbols_matches_that_of_an_export(sear):
    for name, costs in {"a.sear": {0x10: 500, 0x20: 900}, "b.sear": {0x10: 500, 0x28: 900}}.items():
        made = Recording()
        module = made.add("MODS", path="/bin/app", build_id=name)
        for address, cost in costs.items():
            made.sample([made.location((made.add("FUNC", module=module, name=f"app+{address:#x}", file=""), 0))], cost)
        made.save(sear, name)
    sear.run("export", "a.sear", "-o", "a.folded")
    assert diff(sear, "a.folded", "a.sear")["rows"] == diff(sear, "a.folded", "b.sear")["rows"] == []
