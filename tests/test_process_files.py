"""The files that each process of a build was given, and none of its other arguments."""

import csv
import io
import json
import shutil

import pytest
import zstandard
from format_writer import Recording
from traced import XRAY

SECRET = "hunter2-token"
SOURCE = "#include <unistd.h>\nvolatile long n; int main(void) { usleep(200000); while (n < 30000000) n++; }"
BUILD = f"""./compile -o out.o --key {SECRET} -I include --password={SECRET} -dumpbase 'my a.c' 'my a.c' &
(cd include && exec ../compile "$PWD/../out.o" b.c missing-{SECRET}.c)
wait"""


def payloads(path):
    """All that a recording holds, decompressed."""
    data, at = path.read_bytes(), 12
    while at < len(data):
        size = int.from_bytes(data[at + 12:at + 16], "little")
        yield zstandard.ZstdDecompressor().decompressobj().decompress(data[at + 20:at + 20 + size])
        at += 20 + size


@pytest.mark.parametrize("way", ["perf", "exact", "no perf", "count", "trace"])
def test_each_collector_keeps_files_and_no_secret(sear, build, shared_folder, no_perf, way):
    (shared_folder / "compile.c").write_text(SOURCE)
    shutil.copy(build(shared_folder / "compile.c", *XRAY, compiler="clang"), sear.folder)
    (sear.folder / "include").mkdir()
    for name, text in {"my a.c": "", "include/b.c": "", "out.o": "", "build.sh": BUILD}.items():
        (sear.folder / name).write_text(text)
    words = {"exact": ["record", "--stacks", "exact"], "count": ["count"], "trace": ["trace"]}.get(way, ["record"])
    sear.run(*words, "-o", "build.sear", "sh", "build.sh", wrapper=no_perf if way == "no perf" else ())
    rows = sear.report("build.sear", "--by", "process")["rows"]
    assert sorted(row["files"] for row in rows if row["name"] == "compile") == [
        [f"{sear.folder}/include/../out.o", "b.c"], ["out.o", "my a.c"]]
    stored = b"".join(payloads(sear.folder / "build.sear"))
    assert b"my a.c" in stored and SECRET.encode() not in stored and b"--key" not in stored


@pytest.fixture
def made(sear):
    made = Recording(folder="/work")
    main = made.location((made.function(made.add("MODS", path="/bin/cc"), "main"), 0))
    for pid, files in [(5, "a.o\0/work/src/a b.c\0"), (6, "/lib/crt1.o\0=b.o\0c.o\0d.o\0e\n.o\0"), (7, "")]:
        thread = made.add("THRD", tid=pid, name="cc", process=made.add("PROC", pid=pid, name="cc", files=files))
        made.sample([main], 10 - pid, thread)
    made.save(sear)
    return sear


def test_rows_show_the_files(made):
    lines = made.run("report", "--by", "process", env={"COLUMNS": "80"}).stdout.splitlines()
    assert [line.split(None, 5)[5:] for line in lines[-4:]] == [
        ["Files"], ["src/a b.c and 1 more"], ["=b.o c.o d.o and 2 more"], []]
    rows = list(csv.DictReader(io.StringIO(made.run("report", "--by", "process", "-f", "csv").stdout)))
    assert [row["files"] for row in rows][::2] == ["a.o '/work/src/a b.c'", ""]
    assert "cc src/a b.c (5)" in made.run("report", "--by", "thread").stdout
    made.run("merge", "made.sear", "made.sear", "-o", "sum.sear")
    assert made.report("sum.sear", "--by", "process")["rows"][0]["files"] == ["a.o", "/work/src/a b.c"]


def test_lanes_and_filters_know_the_files(made):
    threads = json.loads(made.run("export", "-f", "firefox").stdout)["threads"]
    assert [thread["processName"] for thread in threads] == ["cc src/a b.c", "cc =b.o", "cc"]
    assert "cc src/a b.c (5)" in made.run("export", "-f", "speedscope").stdout
    assert "cc src/a b.c" in made.run("export", "-f", "perfetto").stdout
    assert made.report("--process", "a b.c,d.o")["total"] == 9
    assert "no process 'b.c'" in made.error("report", "--process", "b.c")
