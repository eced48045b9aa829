"""A new tool for the translator is one file and one row, and its hooks see what the program does."""

import re
import shutil

import pytest
from harness import PROGRAMS, ROOT, Sear, tool
from manual import PAGES, fenced
from translated import count, natively, needs_translator

pytestmark = [needs_translator, pytest.mark.once]

# What hooked.S does, by its source: the bytes of call, push, add, rep stosb and the mov that faults.
INSTRUCTIONS = 2 + 10 * 8 + 2 + 7 * 3 + 3 + 6 + 1 + 3
WRITTEN = 10 * 8 + 10 * 8 + 7 * 4 + 1 + 1


@pytest.fixture(scope="module")
def extended_sear(shared_folder, tmp_path_factory):
    """A sear whose translator also has the example of CONTRIBUTING.md, and a tool with every hook."""
    project = tmp_path_factory.mktemp("tools")
    for folder in ["translator", "wire"]:
        shutil.copytree(ROOT / "runtime" / folder, project / folder)
    tools = project / "translator" / "tools"
    [example] = [block for block in fenced("CONTRIBUTING.md", "c") if "struct tool " in block]
    [row] = re.findall(r"`(TOOL\(\w+\))`", PAGES["CONTRIBUTING.md"].read_text())
    (tools / "stores.c").write_text(example)
    shutil.copy(PROGRAMS / "translated" / "every_hook.c", tools)
    with open(tools / "list.h", "a") as rows:
        rows.write(f"{row}\nTOOL(every_hook_tool)\n")
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(tools C)\n"
        "add_compile_options(-O1 -Wall -Werror -D_GNU_SOURCE)\nadd_subdirectory(translator)\n")
    tool("cmake", "-S", project, "-B", project / "build")
    tool("cmake", "--build", project / "build")
    folder = shared_folder / "extended"
    folder.mkdir()
    shutil.copy(project / "build" / "sear-translator", folder)
    return shutil.copy(shared_folder / "sear", folder)


@pytest.fixture
def extended(sear, extended_sear):
    return Sear(extended_sear, sear.folder)


@pytest.fixture
def hooked(build):
    return build("translated/hooked.S", "-nostdlib", "-static", "-Wl,-Tdata=0x600000")


def seen(report):
    [note] = [note for note in report["notes"] if note.startswith("seen: ")]
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", note)}


def test_the_example_for_contributors_runs(extended, hooked):
    assert count(extended, hooked).says(f"A thread stored {WRITTEN} bytes.")


@pytest.mark.parametrize("flags", [[], ["--contexts", "instruction"]])
def test_each_hook_sees_what_the_program_does(extended, hooked, flags):
    report = count(extended, hooked, flags=flags)
    assert report["total"] == INSTRUCTIONS
    assert seen(report) == {
        "in_blocks": INSTRUCTIONS, "instructions": INSTRUCTIONS, "read": 10 * (2 + 8 + 8) + 7 * 4, "written": WRITTEN,
        "repeats": 1, "calls": 10, "tail_calls": 10, "returns": 10, "entries": 20, "exits": 20, "emulations": 2, "interruptions": 1}
    addresses = {int(note.split()[1], 16) for note in report["notes"] if note.startswith("address: ")}
    assert addresses == {0x607ff8, 0x607ff0, 0x600006, 0x600104, 0x600200, 16}


def test_more_tools_change_neither_a_real_program_nor_its_count(sear, extended):
    words = ["sort", "--parallel=1", "/etc/passwd"]
    report = count(extended, *words, flags=["--hermetic"])
    assert report.done.stdout == natively(sear, *words, env={"LC_ALL": "C.UTF-8"}).stdout
    assert report["total"] == count(sear, *words, flags=["--hermetic"])["total"]
    assert seen(report)["instructions"] == seen(report)["in_blocks"] == report["total"]
