"""Source and assembly of a function whose every instruction has a known cost."""

import json
import re

import pytest
import xxhash
from format_writer import Recording
from harness import tool
from known import HOSTILE, with_functions

SOURCE = """\
int hot(int *values, int count)
{
\tint sum = 0;
\t// Adds them up.
\twhile (count--)
\t\tsum += values[count] * count;
\treturn sum;
}
"""
PREFIXES = {"x86_64": "x86_64-linux-gnu-", "aarch64": "aarch64-linux-gnu-", "riscv64": "riscv64-linux-gnu-"}


def save_hot(sear, architecture="x86_64"):
    """Gives the Nth instruction N samples on line 6, but the last none. Returns all addresses."""
    prefix, source, library = PREFIXES[architecture], sear.folder / "hot.c", sear.folder / "hot.so"
    source.write_text(SOURCE)
    tool(prefix + "gcc", "-O1", "-g", "-shared", "-nostdlib", source, "-o", library)
    start, size = (int(word, 16) for word in re.search(r"(\w+) (\w+) T hot", tool(prefix + "nm", "-S", library)).groups())
    listing = tool(prefix + "objdump", "--disassemble=hot", "--no-show-raw-insn", library)
    addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)]
    made = Recording()
    module = made.add("MODS", kind=1, path=str(library), size=library.stat().st_size, mtime_ns=library.stat().st_mtime_ns)
    hot = made.add("FUNC", module=module, name="hot", symbol="hot", file=str(source), line=1, address=start, size=size)
    for cost, address in enumerate(addresses[:-1], 1):
        made.sample([made.location((hot, 6))], cost)
        made.tables["LOCS"][-1]["address"] = address
    made.tables["SRCS"] = []
    made.add("SRCS", path=str(source), digest=xxhash.xxh3_64_intdigest(SOURCE))
    made.save(sear)
    return addresses


def annotate(sear, *words):
    return json.loads(sear.run("annotate", "-f", "json", *words).stdout)


@pytest.mark.parametrize("architecture", PREFIXES)
def test_each_instruction_and_line_has_its_cost(sear, architecture):
    addresses = save_hot(sear, architecture)
    listing = annotate(sear, "hot")
    assert listing["notes"] == []
    assert [(row["address"], row["self"]) for row in listing["instructions"]] == list(
        zip(addresses, [*range(1, len(addresses)), 0]))
    assert any("mul" in row["text"] or "madd" in row["text"] for row in listing["instructions"])
    assert listing["instructions"][-1]["line"] in range(3, 9)
    assert [row["text"] for row in listing["lines"]][:7] == SOURCE.expandtabs(4).splitlines()[:7]
    assert [(row["line"], row["self"]) for row in listing["lines"] if row["total"]] == [(6, sear.report()["total"])]
    for order in ["line", "address"]:
        text = sear.run("annotate", "made.sear", "hot", "--sort", order, env={"COLUMNS": "80"}).stdout
        assert re.search(rf"100.0% +{listing['self']} +6 +sum \+= .*│ +1 +{addresses[0]:x} \w", text)
        assert max(map(len, text.splitlines())) <= 80


def test_moved_and_changed_files(sear):
    save_hot(sear)
    (sear.folder / "moved").mkdir()
    (sear.folder / "hot.c").rename(sear.folder / "moved" / "hot.c")
    assert "not found" in annotate(sear, "hot")["notes"][0]
    (sear.folder / "hot.c").write_text("\n" + SOURCE)
    assert "hot.c has changed" in annotate(sear, "hot")["notes"][0]
    for flags in [("--source-dir", "moved"), ("--source-map", f"{sear.folder}={sear.folder}/moved")]:
        listing = annotate(sear, "hot", "made.sear", *flags)
        assert listing["notes"] == [] and "sum +=" in listing["lines"][5]["text"]
    (sear.folder / "hot.so").touch()
    listing = annotate(sear, "hot", "--source-dir", "moved")
    assert listing["notes"] == ["No assembly for hot.so: it has changed since the recording."]
    assert {row["text"] for row in listing["instructions"]} == {None}
    assert "OLD" not in sear.error("annotate", "hot", "--source-dir", "absent")
    assert "--source-map /old" in sear.error("annotate", "hot", "--source-map", "x")


def test_inlined_code_and_names(known):
    assert [(row["line"], row["self"], row["total"]) for row in annotate(known, "parse")["lines"] if row["total"]] == [
        (11, 40, 55), (12, 0, 30)]
    assert [(row["self"], row["remark"]) for row in annotate(known, "parse")["instructions"]] == [(40, None), (30, "peek")]
    assert annotate(known, "peek")["self"] == 30
    assert "'parse', 'peek', 'copy'" in known.error("annotate", "p")
    with_functions(known, dict(zip(HOSTILE, HOSTILE)))
    assert "\033" not in known.run("annotate", "title").stdout
