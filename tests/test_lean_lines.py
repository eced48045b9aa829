"""Compiled Lean functions have the line of their definition, from .ilean files, or no line at all."""

import json
import os
import shutil

import pytest
from format_writer import Recording
from harness import conda_tool, tool

pytestmark = pytest.mark.once

FILES = {
    "lakefile.toml": 'name = "my_demo"\n[[lean_lib]]\nname = "Work"\nsrcDir = "lib"\n'
                     '[[lean_exe]]\nname = "app"\nroot = "Main"\n[[lean_lib]]\nname = "Other"\n',
    "Other.lean": "\n\n\ndef main : IO Unit := pure ()\n",
    "Main.lean": "import Work\n\ndef main (words : List String) : IO Unit :=\n"
                 "  IO.println (A.step words.length + B.step 2 + 𝔽.«two words» (A.total words.length))\n",
    "lib/Work.lean": """namespace A
/-- The line is that of the name. -/
@[noinline]
def step (n : Nat) : Nat := n * 3

@[noinline] private def hidden (n : Nat) : Nat := n + 5

def total (n : Nat) : Nat := Id.run do
  let mut sum := 0
  for i in [0:n] do
    sum := sum + hidden i
  return go sum n
where
  go (a : Nat) : Nat → Nat
    | 0 => a
    | k + 1 => go (a + k) k
end A

@[noinline] def B.step (n : Nat) : Nat := n * 5
/- 𝔽 takes two columns -/ @[noinline] def 𝔽.«two words» (n : Nat) : Nat := n * 7
""",
}
EXPECTED = {"[lean] main": ("Main.lean", 3), "A.step (my_demo)": ("lib/Work.lean", 4),
            "A.hidden [private] (my_demo)": ("lib/Work.lean", 6), "A.total (my_demo)": ("lib/Work.lean", 8),
            "A.total.go (my_demo)": ("lib/Work.lean", 14), "B.step (my_demo)": ("lib/Work.lean", 19),
            "𝔽.«two words» (my_demo)": ("lib/Work.lean", 20)}


@pytest.fixture(scope="module")
def project(shared_folder):
    folder = shared_folder / "lean lines"
    (folder / "lib").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    path = f"PATH={conda_tool('lean4=4.33')}/bin:{os.environ['PATH']}"
    tool("env", path, "lake", "-d", folder, "build", "app", "Other")
    return folder


def record_every_function(sear, folder):
    """One sample in each function of the package, and in one of the standard library."""
    program = folder / ".lake/build/bin/app"
    made = Recording()
    module = made.add("MODS", kind=1, path=str(program), build_id=tool("readelf", "-n", program).partition("ID: ")[2][:40],
                      size=program.stat().st_size, mtime_ns=program.stat().st_mtime_ns)
    for address, _, name in (line.split() for line in tool("nm", "--defined-only", program).splitlines()):
        if name.startswith(("lp_", "_lean_main")) or name == "l_List_reverseAux___redArg":
            made.sample([made.add("LOCS", module=module, address=int(address, 16))])
    made.save(sear)


def places(sear, folder, *words):
    rows = sear.report(*words)["rows"]
    return {row["name"]: (row["file"].removeprefix(f"{folder}/"), row["line"]) for row in rows if row["line"]}


def test_definitions_have_their_lines(sear, project):
    record_every_function(sear, project)
    found = places(sear, project)
    assert places(sear, project, "--by", "line") == found
    assert {name: found.get(name) for name in EXPECTED} == EXPECTED
    assert {place for name, place in found.items() if "spec at A.total" in name} == {("lib/Work.lean", 8)}
    file, line = found["List.reverseAux [arity↓]"]
    assert "def reverseAux" in open(file).read().split("\n")[line - 1]


def test_a_run_has_lines_and_source(sear, project):
    sear.run("count", project / ".lake/build/bin/app", "a", "b")
    assert sear.report().row("B.step (my_demo)")["line"] == 19
    assert "def B.step (n : Nat)" in sear.run("annotate", "B.step (my_demo)").stdout


def test_damaged_and_stale_files_give_no_wrong_line(sear, project):
    folder = shutil.copytree(project, sear.folder / "moved")
    source, ilean = folder / "lib/Work.lean", folder / ".lake/build/lib/lean/Work.ilean"
    trace = ilean.with_suffix(".trace")
    trace.write_text(trace.read_text().replace(str(project), str(folder)))
    record_every_function(sear, folder)
    truth = places(sear, folder)
    assert truth.items() > EXPECTED.items()
    whole = ilean.read_bytes()
    index = json.loads(whole)

    def with_numbers(change):
        return json.dumps({**index, "decls": {name: change(numbers) for name, numbers in index["decls"].items()}}).encode()

    ilean.write_bytes(b"\xef\xbb\xbf" + json.dumps(dict(reversed(index.items())), indent=1).encode())
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    assert places(sear, folder) == truth

    for damaged in [b"", b"[]", b'{"decls":' + b"[" * 100000, b'{"a":' + b"[" * 100000, whole[:60], whole.replace(b",", b"\0"),
                    with_numbers(lambda numbers: [n + 1 - i % 2 for i, n in enumerate(numbers)]),
                    with_numbers(lambda numbers: [-n - 1 for n in numbers]), with_numbers(lambda numbers: numbers[:7]),
                    with_numbers(lambda numbers: [n + 2**32 for n in numbers]), with_numbers(lambda numbers: [0] * 8)]:
        ilean.write_bytes(damaged)
        assert not any(file.endswith("Work.lean") for file, _ in places(sear, folder).values())
    ilean.write_bytes(whole.replace(b'"B.step":', b'"A.step":', 1))
    found = places(sear, folder)
    assert found.items() < truth.items() and "A.total (my_demo)" in found

    ilean.write_bytes(whole)
    source.write_text("-- One more line.\n" + source.read_text())
    assert not any(file.endswith("Work.lean") for file, _ in places(sear, folder).values())
    ilean.unlink()
    os.mkfifo(ilean)
    assert places(sear, folder)["[lean] main"] == ("Main.lean", 3)
