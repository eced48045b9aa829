"""Text files as editors, shells and Windows save them read like clean ones."""

import gzip
import json

import pytest
from traced import calls_of, instrumented, trace

FIREFOX = json.dumps({"meta": {"preprocessedProfileVersion": 48}, "threads": [{
    "stringArray": ["main", "größe𝔽"], "funcTable": {"name": [0, 1]}, "frameTable": {"func": [0, 1]},
    "stackTable": {"frame": [0, 1], "prefix": [None, 0]}, "samples": {"stack": [1, 0], "weight": [30, 5]},
}]}, indent=1, ensure_ascii=False)
TEXTS = {"folded": "main;größe𝔽 30\nmain 5\n", "callgrind": "events: Ir\nfn=größe𝔽\n1 30\nfn=main\n2 5\n",
         "firefox": FIREFOX + "\n"}


def dressings(text, takes_comments=True):
    marked = "\ufeff" + text.replace("\n", "\r\n")
    yield from (marked.encode(encoding) for encoding in ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
    yield text.rstrip().encode()
    yield text.replace("\n", "\r").encode()
    yield ("\n" + text.replace("\n", " \t\n\n  ")).encode()
    if takes_comments:
        yield ("# from Monday\n" + text.replace("\n", "\n# and 7\n")).encode()
        yield "".join("\ufeff" + line for line in text.splitlines(keepends=True)).encode()


@pytest.mark.parametrize("name", TEXTS)
def test_profiles(sear, name):
    for contents in [*dressings(TEXTS[name], name != "firefox"), gzip.compress(TEXTS[name].encode("utf-16"))]:
        (sear.folder / "input").write_bytes(contents)
        assert [(row["name"], row["self"]) for row in sear.report("input")["rows"]] == [("größe𝔽", 30), ("main", 5)], contents


def test_utf_16_that_is_large_or_piped(sear):
    (sear.folder / "input").write_text(TEXTS["folded"] * 40_000, "utf-16")
    assert sear.report("input")["total"] == 35 * 40_000
    with (sear.folder / "input").open() as piped:
        assert "1,200,000" in sear.run("report", "-", stdin=piped).stdout


@pytest.mark.parametrize("contents, cause", [
    (TEXTS["folded"].encode("utf-16-le"), "UTF-16 without a byte order mark"),
    (TEXTS["callgrind"].encode("utf-16-be"), "UTF-16 without a byte order mark"),
    (TEXTS["folded"].encode("utf-16")[:-1], "UTF-16 text, but is damaged at byte 46"),
    (FIREFOX.replace('"threads"', '// all of them\n"threads"').encode(), "in line 5"),
    (("// saved by hand\n" + FIREFOX).encode(), "in line 1"),
], ids=range(5))
def test_what_cannot_be_read_is_named(sear, contents, cause):
    (sear.folder / "input").write_bytes(contents)
    assert cause in sear.error("report", "input")


def test_folded_stacks_with_two_costs_are_told(sear):
    for text, is_told in [("main;a 3 4\nmain 0 1\n", True), ("main;worker 3 4\nmain 1\n", False)]:
        (sear.folder / "input").write_text(text)
        assert sear.report("input").says("two numbers") == is_told
        assert sear.stacks("input") == {("main", "a" if is_told else "worker 3"): 4, ("main",): 1}


def test_lists_of_functions(sear, build):
    program = instrumented(build, "calls.c")
    for contents in dressings("fib\nknown\n"):
        (sear.folder / "list").write_bytes(contents)
        assert sorted(sear.run("filter", "-p", program, "--list", "list").stdout.splitlines()[1:]) == ["fib", "known"], contents
    (sear.folder / "list").write_text("fib\r\n", "utf-16")
    assert calls_of(trace(sear, "-f", "list", program)) == {"fib": 177}
