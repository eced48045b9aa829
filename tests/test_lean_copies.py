"""Reports name the Lean function that copies a shared array or string, and stay silent about growth."""

import os
import platform

import pytest
from harness import STATISTICAL, conda_tool, tool

pytestmark = [pytest.mark.once, pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs x86-64 code")]

# With `keep`, the value is still needed after each change, and so is shared.
FUNCTION = """
@[noinline] def {name} (keep : Bool) (value : {type}) : Nat → Nat → Nat
  | 0, sum => sum + value.{size}
  | n + 1, sum =>
    if keep then
      let next := {change}
      {name} keep next n (sum + sizes{type_word} next value)
    else {name} keep ({change}) n sum
"""
CASES = {  # its type, its size, a first value, a change, and what is copied
    "setArray": ("Array Nat", "size", "Array.replicate 20000 1", "value.set! 5 n", "array"),
    "pushArray": ("Array Nat", "size", "Array.replicate 20000 1", "value.push n", "array"),
    "setBytes": ("ByteArray", "size", "ByteArray.mk (Array.replicate 400000 1)", "value.set! 5 n.toUInt8", "array"),
    "pushBytes": ("ByteArray", "size", "ByteArray.mk (Array.replicate 400000 1)", "value.push n.toUInt8", "array"),
    "append": ("String", "utf8ByteSize", "\"\".pushn 'a' 100000", "value ++ piece", "string"),
    "pushChar": ("String", "utf8ByteSize", "\"\".pushn 'a' 100000", "value.push 'b'", "string"),
}
ROUNDS = {"append": (4000, 400000), "pushChar": (30000, 5000000)}


@pytest.fixture(scope="module")
def program(shared_folder):
    text = "@[noinline] def piece := \"\".pushn 'p' 100\n"
    for name, (kind, size, _, change, _) in CASES.items():
        text += f"@[noinline] def sizes_{name} (a b : {kind}) : Nat := a.{size} + b.{size}"
        text += FUNCTION.format(name=name, type=kind, size=size, change=change, type_word=f"_{name}")
    text += "def main (words : List String) : IO Unit := do\n  let [name, keep, rounds] := words | return\n"
    for name, (_, _, first, _, _) in CASES.items():
        text += f'  if name == "{name}" then IO.println ({name} (keep == "keep") ({first}) rounds.toNat! 0)\n'
    folder = shared_folder / "copies"
    folder.mkdir()
    (folder / "Main.lean").write_text(text)
    (folder / "lakefile.toml").write_text('name = "p"\n[[lean_exe]]\nname = "app"\nroot = "Main"\n')
    tool("env", f"PATH={conda_tool('lean4=4.33')}/bin:{os.environ['PATH']}", "lake", "-d", folder, "build", "app")
    return folder / ".lake/build/bin/app"


def advice(report):
    return [note for note in report["notes"] if "copying a shared" in note]


@pytest.mark.timing
@pytest.mark.parametrize("name", CASES)
def test_only_copies_of_a_shared_value_get_advice(sear, program, name):
    shared, alone = ROUNDS.get(name, (5000, 5000000))
    notes = advice(sear.profile(program, name, "keep", str(shared)))
    assert len(notes) == 1, STATISTICAL
    assert f"shared {CASES[name][4]} in {name} (p), at Main.lean:" in notes[0]
    assert advice(sear.report("--no-inline", "--hide", "lean_")) == notes
    assert advice(sear.profile(program, name, "drop", str(alone))) == [], STATISTICAL


@pytest.mark.timing
def test_an_interpreted_function_gets_the_blame_for_its_copies(sear, lean):
    (sear.folder / "Eval.lean").write_text(
        "@[noinline] def bump (a : Array Nat) (i : Nat) := a.set! 5 i\n"
        "def go (a : Array Nat) : Nat → Nat → Nat\n"
        "  | 0, sum => sum\n"
        "  | n + 1, sum => go a n (sum + (bump a n).size)\n"
        "#eval go (Array.replicate 20000 0) 10000 0\n")
    sear.run("record", "--", "lean", "Eval.lean", **lean)
    notes = advice(sear.report("--focus", "^#eval"))
    assert len(notes) == 1 and "shared array in bump, at Eval.lean:1." in notes[0], STATISTICAL


@pytest.mark.parametrize("name", ["setArray", "pushArray"])
def test_counts_get_advice_too(sear, program, name):
    sear.run("count", program, name, "keep", "500")
    [note] = advice(sear.report())
    assert f"of the instructions went to copying a shared array in {name} (p)" in note
    sear.run("count", program, name, "drop", "1000000")
    assert advice(sear.report()) == []
