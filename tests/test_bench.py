"""The table of `make bench`, with stand-ins for the parts that take minutes."""

import shutil
import subprocess
import sys

import pytest
from harness import ROOT, need

pytestmark = pytest.mark.once

STAND_INS = """
import sys
import run
from measure import Unavailable
from table import Row

def whole(bench, rounds):
    yield Row("record", "4 KB stack", "new figure", "1 s", "2 s", "2x faster", "2x", "met", str(rounds))
def broken(bench, rounds):
    yield Row("count", "tcc", "early figure")
    bench.cost(["false"])
def lacking(bench, rounds):
    raise Unavailable("a Lean")
def interrupted(bench, rounds):
    raise KeyboardInterrupt

for name, stand_in in {"stack": whole, "count": broken, "lean": lacking, "trace": interrupted}.items():
    run.PARTS[name] = run.PARTS[name]._replace(run=stand_in)
sys.exit(run.main())
"""


def cells(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("| ")]


def pages(root):
    return [cells((root / name).read_text()) for name in ["docs/benchmarks.md", "README.md"]]


@pytest.fixture
def bench(tmp_path, shared_folder):
    for name in ["bench", "docs"]:
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "README.md", tmp_path)

    def run(*words, status=0):
        done = subprocess.run([sys.executable, "-B", "-c", STAND_INS, "--build", shared_folder, *words],
                              cwd=tmp_path / "bench", capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        table = cells(done.stdout)
        assert len(table) == len(done.stdout.splitlines()) and table[0][0] == "Job"
        return table[2:]

    return run


def test_one_table_comes_out_whatever_happens_to_a_part(bench, tmp_path):
    rows = bench("--only", "count", "lean", "stack", status=1)
    assert [(row[2], row[7]) for row in rows] == [
        ("early figure", ""), ("the rest of this part", "failed"), ("needs a Lean", "not run"), ("new figure", "met")]
    assert [row[7] for row in bench("--only", "stack", "trace", "count", status=130)] == ["met", "failed"]
    assert pages(tmp_path) == pages(ROOT)


def test_only_the_rows_of_parts_that_ended_are_replaced_and_the_readme_is_current(bench, tmp_path):
    new = bench("--only", "stack", "count", "lean", "--rounds", "7", "--write", status=1)[0]
    (old_page, old_readme), (page, readme) = pages(ROOT), pages(tmp_path)
    places = [place for place, row in enumerate(old_page) if row[1].endswith("KB stack")]
    assert page == [*old_page[:places[0]], new, *old_page[places[-1] + 1:]] and new[-1] == "7"
    assert readme == old_readme


def test_a_real_part_writes_its_row(bench, tmp_path):
    need("perf")
    [row] = bench("--only", "stat", "--rounds", "2", "--write")
    assert row[4].startswith("perf ") and row[7] in ("met", "missed")
    assert [other for other in pages(tmp_path)[0] if other[:2] == ["stat", "true"]] == [row]
