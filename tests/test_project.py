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
