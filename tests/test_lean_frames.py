"""Lean's declarations, lines and interpreted functions in stacks: with the real toolchain, and with a mock of others."""

import json
import re
import shutil
import subprocess

import pytest
from format_writer import Recording
from harness import PROGRAMS, STATISTICAL, Report, need

DECLARATIONS, INTERPRETED = "[lean declarations]", "[lean interpreter]"
PLANTED = ["Slow.by_tactic", "Slow.by_simp", "Slow.by_search", "Slow.by_kernel", "#eval"]


def rows_of(report, module):
    return [row for row in report["rows"] if row["module"] == module]


def planted_shares(costs):
    whole = sum(costs[name] for name in PLANTED)
    return {name: costs[name] / whole for name in PLANTED}


def shares_by_sear(declarations):
    return planted_shares({name: declarations.row(name)["self"] for name in PLANTED})


def shares_by_leans_profiler(output):
    seconds = dict.fromkeys(PLANTED, 0.0)
    for time, text in re.findall(r"^\[Elab\.command\] \[([\d.]+)\] (.*(?:\n    .*)?)", output, re.MULTILINE):
        for name in PLANTED:
            seconds[name] += float(time) * (name.removeprefix("Slow.") in text)
    return planted_shares(seconds)


@pytest.mark.once
@pytest.mark.timing
def test_planted_costs_are_found_by_declaration_and_line_as_leans_profiler_finds_them(sear, lean):
    source = sear.folder / "Planted.lean"
    shutil.copy(PROGRAMS / source.name, source)
    lines = source.read_text().splitlines()
    # Lean's profiler measures wall time, which on several threads includes waiting for each other.
    traced = sear.run("record", "--", "lean", "-DElab.async=false", "-Dtrace.profiler=true",
                      "-Dtrace.profiler.threshold=50", source.name, **lean)
    expected = shares_by_leans_profiler(traced.stdout)
    assert shares_by_sear(sear.report("--by", "declaration")) == pytest.approx(expected, abs=0.05), STATISTICAL

    done = sear.run("record", "--", "lean", "-i", "Planted.ilean", source.name, **lean)
    assert "--by declaration" in done.stderr

    declarations = sear.report("--by", "declaration")
    assert sum(row["self"] for row in declarations["rows"]) == declarations["total"]
    # This is another run, in parallel, and a shared host changes its speed from second to second.
    assert shares_by_sear(declarations) == pytest.approx(expected, abs=0.1), STATISTICAL
    after_imports = declarations["total"] - sum(declarations.row(name)["self"] for name in ["[start-up]", "[imports]"])
    assert sum(row["self"] for row in rows_of(declarations, DECLARATIONS)) >= 0.9 * after_imports, STATISTICAL
    known = json.loads((sear.folder / "Planted.ilean").read_text())["decls"]
    for row in rows_of(declarations, DECLARATIONS):
        if re.search(r"\.(eq_\w+|splitter)$", row["name"]):
            continue
        assert row["file"] == str(source)
        if row["name"] in known:
            assert row["line"] == known[row["name"]][4] + 1
        else:
            assert lines[row["line"] - 1].split()[0] == row["name"]

    by_line = sear.report("--by", "line")
    assert sum(row["self"] for row in by_line["rows"]) == by_line["total"]
    for name in PLANTED:
        hottest = next(row for row in rows_of(by_line, DECLARATIONS) if row["name"] == name)
        assert lines[hottest["line"] - 1].endswith("-- " + name.removeprefix("Slow.")), STATISTICAL
        assert hottest["self"] >= 0.6 * declarations.row(name)["self"], STATISTICAL
    assert re.search(r"\d% +\d+ +decide \+kernel", sear.run("annotate", "by_kernel").stdout)

    # Each of these runs for one declaration only, and `step` for one caller.
    owners = {"step": "Slow.by_tactic", "churn": "#eval"}
    names = {row["name"] for row in rows_of(declarations, DECLARATIONS)}
    stacks = sear.stacks()
    for stack in stacks:
        for function in owners.keys() & stack[2:]:
            assert stack[0] == owners[function] or stack[0] not in names
        assert "step" not in stack[2:] or "::eval_body" in "".join(stack) or stack[stack.index("step") - 1] == "spin"
    functions = Report(rows=rows_of(sear.report(), INTERPRETED))
    assert functions.row("spin")["total"] >= 0.8 * declarations.row("Slow.by_tactic")["self"], STATISTICAL
    assert lines[functions.row("step")["line"] - 1].startswith("@[noinline] def step")
    unnamed = sum(cost for stack, cost in stacks.items() if "::eval_body" in "".join(stack))
    assert unnamed <= 0.1 * functions.row("spin")["total"], STATISTICAL


@pytest.mark.once
def test_imported_functions_and_a_damaged_ilean(sear, lean):
    (sear.folder / "lakefile.toml").write_text('name = "p"\n[[lean_lib]]\nname = "Library"\n')
    (sear.folder / "Library.lean").write_text(
        "namespace L\nprivate def «go on» : Nat → Nat → Nat\n  | 0, x => x\n  | n + 1, x => «go on» n ((x + n) % 97)\n"
        "def run (n : Nat) := «go on» n 0 + 1\nend L\n")
    user = sear.folder / "Usé r.lean"
    user.write_bytes("import Library\r\n-- é\r\n#eval 1\r\n#eval L.run 600000\r\n".encode())

    def interpreted(*words):
        sear.run(*words, **lean)
        hottest = rows_of(sear.report("p.sear", "--by", "declaration"), DECLARATIONS)[0]
        assert (hottest["name"], hottest["file"], hottest["line"]) == ("#eval", str(user), 4)
        row = rows_of(sear.report("p.sear"), INTERPRETED)[0]
        return row["name"], row["file"], row["line"]

    name = "L.«go on» [private]"
    assert interpreted("lake", user.name, "--no-serve", "-o", "p.sear") == (name, str(sear.folder / "Library.lean"), 2)
    ilean = sear.folder / ".lake/build/lib/lean/Library.ilean"
    ilean.write_text(re.sub(r"\[1,0,3,", "[0,0,0,", ilean.read_text()).replace("1,12,1,19", "0,0,0,7"))
    assert interpreted("record", "-o", "p.sear", "lake", "env", "lean", user.name) == (name, None, None)


@pytest.mark.once
@pytest.mark.timing
def test_the_kernels_check_of_a_generated_lemma_has_its_name(sear, lean):
    arms = "".join(f"  | {n} :: rest => {n} + wide rest\n" for n in range(8))
    text = f"-- wide\ndef wide : List Nat → Nat\n{arms}  | _ => 0\nexample : wide [] = 0 := by simp [wide]\n"
    (sear.folder / "Wide.lean").write_text(text)
    sear.run("record", "--", "lean", "Wide.lean", **lean)
    replayed = sear.report("--by", "declaration", "--focus", "replayKernel")
    lemmas = [row for row in rows_of(replayed, DECLARATIONS) if row["name"].startswith("wide.")]
    assert sum(row["self"] for row in lemmas) >= 0.5 * replayed["total"] > 0, STATISTICAL
    assert {row["line"] for row in lemmas} == {2}
    (sear.folder / "Wide.lean").write_text(text + "".join(f"#check {row['name']}\n" for row in lemmas))
    subprocess.run(["lean", "Wide.lean"], check=True, **sear.options(**lean))


@pytest.mark.once
def test_a_member_of_a_namespace_does_not_get_the_line_of_its_namesake(sear, lean):
    (sear.folder / "Space.lean").write_text("""def Space := Nat
namespace Space
@[noinline] def «repeat» : Nat → Nat → Nat
  | 0, x => x
  | n + 1, x => «repeat» n ((x + n) % 97)
macro "make" name:ident : command => `(@[noinline] def $name (n : Nat) := «repeat» n 0 + 1)
make made
end Space
#eval Space.made 300000
theorem _Z3foov : (List.range 60).all (fun n => (List.range n).length = n) := by decide +kernel
""")
    report = sear.profile("lean", "Space.lean", **lean)
    lines = {row["name"]: row["line"] for row in rows_of(report, INTERPRETED)}
    assert (lines["Space.repeat"], lines["Space.made"]) == (3, None)
    assert "_Z3foov" in [row["name"] for row in rows_of(report, DECLARATIONS)], STATISTICAL


@pytest.mark.once
@pytest.mark.timing
def test_every_proof_that_runs_an_interpreted_tactic_has_its_row(sear, lean):
    proofs = "".join(f"theorem t{n} : True := by slow; trivial\nexample : True := by slow; trivial\n" for n in range(4))
    (sear.folder / "Tactic.lean").write_text("""import Lean.Elab.Tactic.Basic
def fib : Nat → Nat | 0 => 0 | 1 => 1 | n + 2 => fib (n + 1) + fib n
elab "slow" : tactic => do
  if fib (← IO.rand 24 24) == 7 then throwError "never"
""" + proofs)
    sear.run("record", "--", "lean", "Tactic.lean", **lean)
    report = sear.report("--by", "declaration", "--focus", "^fib$")
    rows = [row for row in rows_of(report, DECLARATIONS) if row["name"] != "fib"]
    assert sorted(row["line"] for row in rows) == list(range(5, 13)), STATISTICAL
    assert sum(row["self"] for row in rows_of(report, DECLARATIONS)) >= 0.9 * report["total"], STATISTICAL


def record_phases(sear):
    made = Recording()

    def at(symbol, module):
        return made.location((made.function(module, symbol, symbol=symbol), 0))

    program, declarations = made.add("MODS", path="/bin/lean"), made.add("MODS", path=DECLARATIONS)
    main = at("main", program)
    made.sample([at("slow", declarations), main], 8)
    made.sample([main, at("l_Lean_importModules", program), at("read", program)], 4)
    made.sample([main, at("initialize_Lake", program)], 2)
    made.sample([main, at("initialize_rtl", program)], 1)
    made.save(sear)


def test_phases_are_leans_own_and_outlast_hiding(sear):
    record_phases(sear)
    for flags in [[], ["--hide", "Lean|Lake"]]:
        assert {row["name"]: row["self"] for row in sear.report("--by", "declaration", *flags)["rows"]} == {
            "slow": 8, "[imports]": 4, "[start-up]": 2, "[no declaration]": 1}


def test_writing_is_leans_output_only_where_its_front_end_does_it(sear):
    made = Recording()
    program, declarations = made.add("MODS", path="/bin/lean"), made.add("MODS", path=DECLARATIONS)
    for module, symbols, cost in [
            (declarations, ["slow"], 8), (program, ["l_Lean_Elab_runFrontend", "l_IO_FS_writeFile", "write"], 4),
            (program, ["l_Lean_Elab_runFrontend", "l_Lean_Server_instToJsonIlean_toJson"], 2),
            (program, ["l_main", "l_IO_FS_writeFile"], 1)]:
        made.sample([made.location((made.function(module, name, symbol=name), 0)) for name in symbols], cost)
    made.save(sear)
    assert {row["name"]: row["self"] for row in sear.report("--by", "declaration")["rows"]} == {
        "slow": 8, "[output files]": 6, "[no declaration]": 1}


@pytest.mark.parametrize("flags, total", [
    (["--focus", r"\[imports\]"], 4), (["--focus", "[imports]"], 4), (["--ignore", r"\[imports\]"], 11),
    (["--ignore", r"\[(imports|start-up)\]"], 9), (["--focus", "no declaration"], 1), (["--ignore", "decl"], 15),
    (["--focus", "imports", "--hide", "Lean"], 4), (["--focus", "no declaration", "--hide", "slow"], 1)])
def test_phases_are_selected_by_their_names(sear, flags, total):
    record_phases(sear)
    assert sear.report(*flags)["total"] == total


def test_phases_stand_beside_declarations_in_trees_and_flame_graphs(sear):
    record_phases(sear)
    for flags in [[], ["--hide", "Lean|Lake"]]:
        rows = sear.report("--tree", *flags)["rows"]
        assert {row["name"]: row["total"] for row in rows if row["depth"] == 0} == {
            "slow": 8, "[imports]": 4, "[start-up]": 2, "main": 1}
    sear.run("export", "-o", "out.svg")
    assert "[imports]" in (sear.folder / "out.svg").read_text()
    assert sear.stacks()[("main", "l_Lean_importModules", "read")] == 4


def frames_of_mock(sear):
    """The share of the work that has every frame right. No stack may have a wrong one."""
    lines = rows_of(sear.report("--by", "line"), DECLARATIONS)
    assert [(row["name"], row["file"], row["line"]) for row in lines] == [("busy", "/Mock.lean", 3)]
    work = {stack: cost for stack, cost in sear.stacks("--raw").items() if "l_work" in stack}
    wanted = ("l_with_stale_words", "l_Mock_outer", "l_Mock_inner", "l_work")
    right = [cost for stack, cost in work.items()
             if stack[0] == "busy" and stack[stack.index("l_work") - 3:][:4] == wanted]
    return sum(right) / sum(work.values())


@pytest.mark.timing
@pytest.mark.parametrize("way", ["gcc", "clang", "exact", "no perf events"])
def test_other_offsets_are_found_and_stale_words_are_not_believed(sear, build, no_perf, way):
    compiler = "clang" if way == "clang" else "gcc"
    need(compiler)
    sear.run("record", *(["--stacks", "exact"] if way == "exact" else []),
             build("mock_lean.c", "-rdynamic", compiler=compiler), wrapper=no_perf if way == "no perf events" else ())
    assert frames_of_mock(sear) >= 0.9, STATISTICAL
    assert sear.report().row("Mock.inner")["module"] == INTERPRETED


@pytest.mark.timing
def test_stale_frames_inside_a_frame_of_cxx_do_not_end_the_search(sear, build):
    sear.run("record", build("mock_lean.c", "-rdynamic"), "stale frames")
    report = sear.report("--by", "declaration")
    assert [row["name"] for row in rows_of(report, DECLARATIONS)] == ["busy"]
    assert report.share("busy") >= 0.9, STATISTICAL


@pytest.mark.timing
def test_a_function_that_runs_before_its_file_is_known_has_one_row(sear, build):
    report = sear.profile(build("mock_lean.c", "-rdynamic"), "early")
    assert report.row("Mock.inner")["file"] == "/Mock.lean"
    assert report.share("Mock.inner") > 0.7, STATISTICAL


@pytest.mark.timing
@pytest.mark.parametrize("stacks", ["auto", "exact"])
def test_a_lemma_is_named_only_if_the_kernels_frame_holds_no_other(sear, build, stacks):
    sear.run("record", "--stacks", stacks, build("mock_lean.c", "-rdynamic"), "kernel")
    checks = sear.report("--by", "declaration", "--focus", "^lean_add_decl")
    assert {(row["name"], row["line"]) for row in rows_of(checks, DECLARATIONS)} - {("busy", 2)} == {("busy.eq_1", 2)}
    assert 0.3 < checks.share("busy.eq_1") < 0.7, STATISTICAL


@pytest.mark.timing
@pytest.mark.parametrize("fault", ["header", "fields", "other text", "position"])
def test_a_layout_that_does_not_fit_keeps_the_native_frames_and_says_so(sear, build, fault):
    report = sear.profile(build("mock_lean.c", "-rdynamic"), fault)
    assert not rows_of(report, DECLARATIONS)
    assert report.says("Stacks have no Lean declarations: the objects of"), STATISTICAL
    assert "has no Lean declarations" in sear.error("report", "--by", "declaration")
    if fault in ["header", "fields"]:
        assert not rows_of(report, INTERPRETED) and report.says("Interpreted Lean functions have no names")
        assert report.share("lean::ir::interpreter::eval_body()") > 0.8, STATISTICAL


def test_what_is_missing_without_symbols_or_a_probe_is_explained(sear, build):
    report = sear.profile("--stacks", "window", build("mock_lean.c", "-rdynamic", "-s"))
    assert report.says("--stacks auto or exact") and report.says("no symbols for its interpreter")
    assert not rows_of(report, DECLARATIONS) and not rows_of(report, INTERPRETED)
