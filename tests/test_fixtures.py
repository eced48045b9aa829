"""A recording of each kind, as format version 1 was released, must open in every later sear."""

import json
import shutil
import struct

import pytest
from format_writer import MAGIC
from harness import ROOT

# For each kind, the tables of `sear query` that its streams fill.
TABLES = {
    "sample": ["samples", "stacks", "lines"],
    "count": ["edges", "stacks", "lines", "metrics"],
    "count-simulated": ["edges", "stacks", "lines", "metrics"],
    "count-call-events": ["edges", "stacks", "lines", "metrics"],
    "trace": ["calls", "allocations", "stacks"],
    "stat": ["counters"],
    "roofline-modelled": ["loops", "samples"],
    "roofline": ["loops", "samples"],
}


@pytest.mark.parametrize("kind", TABLES)
def test_it_opens_whole(sear, kind):
    path = shutil.copy(ROOT / "tests" / "fixtures" / f"{kind}-v1.sear", sear.folder / "old.sear")
    assert path.read_bytes().startswith(MAGIC + struct.pack("<I", 1))
    done = sear.run("report", "--format", "json", path)
    report = json.loads(done.stdout)
    assert (report["kind"], report["damage"], done.stderr) == (kind.split("-")[0], None, "") and report["rows"]
    for table in TABLES[kind]:
        assert int(sear.run("query", path, f"select count(*) from {table}", "--format", "csv").stdout.split()[1]) > 0
