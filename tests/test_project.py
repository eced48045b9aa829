import os
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, need


@pytest.mark.parametrize("source, included, allowed", [
    ("src/cli/a.c", "src/base/b.h", True), ("src/base/a.c", "src/cli/b.h", False), ("src/symbols/a.c", "src/unwind/b.h", False),
    ("src/unlisted/a.c", "src/base/b.h", False), ("src/view/report/a.c", "src/view/tui/b.h", False),
    ("src/cli/a.c", "runtime/wire/b.h", True), ("src/cli/a.c", "runtime/common/b.h", False),
    ("runtime/tracer/a.c", "runtime/common/b.h", True), ("runtime/tracer/a.c", "runtime/sampler/b.h", False),
    ("runtime/tracer/a.c", "src/base/b.h", False),
])
@pytest.mark.parametrize("is_relative", [False, True])
def test_the_import_check(tmp_path, source, included, allowed, is_relative):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    name = os.path.relpath(included, os.path.dirname(source)) if is_relative else included.split("/", 1)[1]
    for path, text in [(source, f'#include "{name}"\n'), (included, "")]:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    done = subprocess.run([sys.executable, ROOT / "scripts" / "check_imports.py", tmp_path], capture_output=True)
    assert (done.returncode == 0) == allowed


def test_a_missing_tool_fails_in_ci_and_skips_elsewhere(monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception):
        need("no-such-tool")
    monkeypatch.delenv("CI")
    with pytest.raises(pytest.skip.Exception):
        need("no-such-tool")


def test_only_a_statistical_assertion_is_retried(tmp_path):
    failures = [
        ("timing", "assert 1 == 2, STATISTICAL", 4),
        ("timing", "assert_share(10, 1000, 0.5)", 4),
        ("timing", "assert 1 == 2", 1),
        ("timing", "assert STATISTICAL == 'in the text of the failure'", 1),
        ("timing", "assert tool('false'), STATISTICAL", 1),
        ("timing", "assert 1 / 0, STATISTICAL", 1),
        ("once", "assert 1 == 2, STATISTICAL", 4),
        ("once", "assert Report(stacks={'complete': 1}, total=2).whole_share() > 0.9", 4),
        ("once", "assert Report(total=2)['total'] == 1", 1),
        ("once", "Report(kind='sample', lost=1, rows=[]).row('main')", 4),
        ("once", "Report(kind='sample', lost=0, rows=[]).row('main')", 1),
        ("once", "Report(total=9, rows=[{'name': '[not sampled]', 'total': 5}]).sampled()", 4),
        ("once", "pytest.fail('a fault')", 1),
    ]
    lines = ["import pytest", "from harness import STATISTICAL, Report, assert_share, tool"]
    for number, (mark, statement, _) in enumerate(failures):
        lines += [f"@pytest.mark.{mark}", f"def test_{number}():",
                  f"    with open('tries', 'a') as file: file.write('{number} ')", f"    {statement}"]
    (tmp_path / "test_failures.py").write_text("\n".join(lines))
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-p", "conftest"], cwd=tmp_path, capture_output=True,
                          text=True, env={**os.environ, "PYTHONPATH": str(ROOT / "tests")})
    assert f"{len(failures)} failed" in done.stdout
    assert (tmp_path / "tries").read_text() == "".join(f"{number} " * row[2] for number, row in enumerate(failures))


def test_the_reasons_of_failures_end_the_log(tmp_path):
    (tmp_path / "test_some.py").write_text("def test_bad():\n    assert 0, 'the reason'\ndef test_good():\n    pass\n")
    done = subprocess.run([ROOT / "scripts" / "run-steps", f"{sys.executable} -B -m pytest -p conftest -k", "bad", "good"],
                          cwd=tmp_path, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": str(ROOT / "tests")})
    earlier, end = done.stdout.split("What failed:\n")
    assert done.returncode == 1 and "== good passed" in earlier
    assert end.splitlines()[1:3] == ["!! test_some.py::test_bad test_some.py:2", "!!   AssertionError: the reason"]
