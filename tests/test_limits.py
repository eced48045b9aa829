"""Input at each limit of docs/limits.md opens, and input past it is refused within a cap on memory and time."""

import gzip
import socket

import pytest
from format_writer import Recording, framed, varint
from harness import need
from served import serving

# The sanitizers reserve far more address space than any cap allows.
pytestmark = pytest.mark.once
MIB = 1 << 20
CHUNK_ROWS = 65536


def capped(megabytes=400):
    need("prlimit")
    return {"wrapper": ["prlimit", f"--as={megabytes * MIB}", "--cpu=20"]}


def refusal(sear, contents, megabytes=400):
    (sear.folder / "input").write_bytes(contents)
    return sear.error("report", "input", **capped(megabytes))


def total(sear, contents):
    (sear.folder / "input").write_bytes(contents)
    return sear.run("report", "input", "-f", "csv", **capped()).stdout.splitlines()[1]


def with_rows(tag, count, link=None):
    """A recording with `count` rows in one table. The column `link` makes a chain of them."""
    made = Recording()
    made.sample([])
    chunks = made.chunks()
    for done in range(0, count, CHUNK_ROWS):
        rows = min(CHUNK_ROWS, count - done)
        first = done + (8 if tag == "STAK" else 1)
        payload = varint(rows) + varint(2 if link else 1) + b"id\0\1" + varint(2 * first) + b"\2" * (rows - 1)
        chunks.insert(-1, (tag, payload + (link.encode() + b"\0\2" + b"\1" * rows if link else b"")))
    return framed(chunks)


@pytest.mark.parametrize("tag, link, limit, unit", [
    ("STAK", "parent", 2_000_000, "frames"), ("FRAM", "inlined_into", 4096, "levels"), ("THRD", None, 4_000_000, "threads")])
def test_depths_and_threads(sear, tag, link, limit, unit):
    assert "[unknown]" in total(sear, with_rows(tag, limit, link))
    assert f"limit of {limit:,} {unit}" in refusal(sear, with_rows(tag, limit + 1, link))


def test_a_folded_stack_of_more_than_a_mebibyte(sear):
    assert "123" in total(sear, b"a;" * 1_999_999 + b"leaf 123\n")
    assert "limit of 2,000,000 frames" in refusal(sear, b"a;" * 2_000_000 + b"leaf 123\n")


@pytest.mark.parametrize("template", [b"main;%s 123\n", b"events: Ir\nfn=%s\n1 123\n"], ids=["folded", "callgrind"])
def test_name_length(sear, template):
    assert "x" * MIB in total(sear, template % (b"x" * MIB))
    for size in [MIB + 1, 65 * MIB]:
        assert "limit of 1 MiB" in refusal(sear, template % (b"x" * size), 600)


def test_tables_that_expand_without_end(sear):
    chunks = Recording().chunks()
    one = framed([("STRS", bytes(64 * MIB))])[12:]
    assert "limit of 2 GiB" in refusal(sear, framed(chunks[:-1]) + one * 33, 100)


def test_gzip_that_expands_without_end(sear):
    bomb = gzip.compress(b"main;work 1\n" * (MIB // 12)) * 20_000
    assert "limit of 1 GiB" in refusal(sear, bomb, 1200)
    assert "without gzip" in refusal(sear, bomb, 200)


def test_json_nesting(sear):
    def nested(depth):
        return b'{"meta":{"preprocessedProfileVersion":1},"threads":[],"a":%s}' % (b"[" * depth + b"]" * depth)

    (sear.folder / "input").write_bytes(nested(2047))
    assert sear.report("input")["total"] == 0
    for depth in [2048, 10 * MIB]:
        assert "limit of 2048 levels" in refusal(sear, nested(depth))


def test_request_size(known):
    with serving(known, "open", "-P", "0") as server:
        path = f"{server.base}/source/v1"
        assert [server.request("POST", path, " " * size)[0] for size in [65536, 65537]] == [200, 413]
        # The answer comes before any of the body.
        assert server.request("POST", path, Content_Length=str(1 << 40))[0] == 413
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as endless, pytest.raises(ConnectionError):
            endless.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
            for _ in range(1000):
                endless.sendall(b"100000\r\n" + bytes(MIB) + b"\r\n")
        assert server.request("GET", f"{server.base}/profile.json")[0] == 200


def test_callers_that_are_too_far_away_are_marked(sear):
    made = Recording()
    module = made.add("MODS", path="/bin/app")
    locations = [made.location((made.function(module, name), 1)) for name in ["ping", "pong"]]
    for depth in range(50_000):
        made.sample([locations[depth % 2]], end=depth and depth + 7)
    made.save(sear)
    rows = sear.report("--callers", "pong", "--tree")["rows"]
    assert [(row["name"], row["total"]) for row in rows[::1000]] == [("pong", 49_999), ("[cut stack]", 48_999)]


def test_a_sample_too_heavy_for_perfetto(sear):
    made = Recording()
    made.sample([], weight=100_001)
    made.save(sear)
    assert "100,000" in sear.error("export", "-f", "perfetto", "-o", "out")


def test_costs_that_would_wrap_round(sear):
    profile = b"""{"meta": {"preprocessedProfileVersion": 48}, "threads": [{"stringArray": ["f"],
        "funcTable": {"name": [0]}, "frameTable": {"func": [0]}, "stackTable": {"frame": [0]},
        "samples": {"stack": [0, 0], "weight": [9e18, %s]}}]}"""
    assert str(9 * 10**18) in total(sear, profile % b"0")
    assert "2^63" in refusal(sear, profile % b"9.5e18")
