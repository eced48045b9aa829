import os
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, need


@pytest.mark.parametrize("source, included, allowed", [
    ("cli/a.c", "base/b.h", True), ("base/a.c", "cli/b.h", False), ("symbols/a.c", "unwind/b.h", False),
    ("base/a.c", "../cli/b.h", False), ("unlisted/a.c", "base/b.h", False),
])
def test_the_import_check(tmp_path, source, included, allowed):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "src" / source).parent.mkdir(parents=True)
    (tmp_path / "src" / source).write_text(f'#include "{included}"\n')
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
        ("timing", "assert 1 == 2, STATISTICAL", 3),
        ("timing", "assert_share(10, 1000, 0.5)", 3),
        ("timing", "assert 1 == 2", 1),
        ("timing", "assert STATISTICAL == 'in the text of the failure'", 1),
        ("timing", "assert tool('false'), STATISTICAL", 1),
        ("timing", "assert 1 / 0, STATISTICAL", 1),
        ("once", "assert 1 == 2, STATISTICAL", 1),
    ]
    lines = ["import pytest", "from harness import STATISTICAL, assert_share, tool"]
    for number, (mark, statement, _) in enumerate(failures):
        lines += [f"@pytest.mark.{mark}", f"def test_{number}():",
                  f"    with open('tries', 'a') as file: file.write('{number}')", f"    {statement}"]
    (tmp_path / "test_failures.py").write_text("\n".join(lines))
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-p", "conftest"], cwd=tmp_path, capture_output=True,
                          text=True, env={**os.environ, "PYTHONPATH": str(ROOT / "tests")})
    assert f"{len(failures)} failed" in done.stdout
    assert (tmp_path / "tries").read_text() == "".join(str(number) * row[2] for number, row in enumerate(failures))
