"""Naming a count's many addresses: by runs of instructions, and with debug data from the cache."""

import os

import pytest
from harness import tool
from translated import needs_translator

pytestmark = needs_translator


def nops(count):
    return f".rept {count}; nop; .endr"


def test_runs_of_instructions_end_at_every_bound(sear):
    """It is large enough to be named by runs, and runs straight through all its parts."""
    (sear.folder / "parts.s").write_text(f"""
        .globl _start; .type _start, @function; .type nested, @function; .type unsized, @function
        _start: {nops(1000)}
        nested: {nops(7)}; .size nested, . - nested
        {nops(1000)}; .size _start, . - _start
        {nops(3)}
        .cfi_startproc; {nops(500)}; .cfi_endproc
        .cfi_startproc; {nops(400)}; .cfi_endproc
        unsized: {nops(300)}; mov $60, %eax; xor %edi, %edi; syscall
        """)
    tool("gcc", "-static", "-nostdlib", "-Wl,-Ttext=0x500000", sear.folder / "parts.s", "-o", sear.folder / "parts")
    sear.run("count", "-o", "profile.sear", "./parts")
    nameless = {2007: 1, 2008: 1, 2009: 1, 2010: 500, 2510: 400}
    assert {row["name"]: row["self"] for row in sear.report("--top", "0", "--min-share", "0")["rows"]} == {
        "_start": 2000, "nested": 7, "unsized": 303,
        **{f"parts+{0x500000 + offset:#x}": count for offset, count in nameless.items()}}


class Cached:
    """Counts a program whose debug data is compressed, and large enough to be kept."""

    def __init__(self, sear):
        self.sear, self.folder = sear, sear.folder / "cache/sear/debug"

    def build(self, name):
        (self.sear.folder / "big.c").write_text(f"""
            struct {{ int {"m" * 300_000}; }} big;
            static inline __attribute__((always_inline)) void {name}(void) {{ asm("{nops(99)}"); }}
            void _start(void) {{ {name}(); asm("syscall" :: "a"(60), "D"(0)); }}
            """)
        tool("gcc", "-O1", "-g", "-gz", "-static", "-nostdlib", "-Wl,--build-id=0x12345678", self.sear.folder / "big.c",
             "-o", self.sear.folder / "big")

    def hottest(self):
        self.sear.run("count", "-o", "profile.sear", "./big", env={"XDG_CACHE_HOME": str(self.sear.folder / "cache")})
        return self.sear.report()["rows"][0]["name"]


@pytest.fixture
def cached(sear):
    cached = Cached(sear)
    cached.build("first")
    assert cached.hottest() == "first"
    return cached


def test_a_kept_copy_is_used_only_while_it_is_right(cached):
    [copy] = cached.folder.iterdir()
    whole, made = copy.read_bytes(), copy.stat()
    assert cached.hottest() == "first" and (copy.stat().st_ino, copy.stat().st_mtime_ns) == (made.st_ino, made.st_mtime_ns)
    assert b"first" in whole
    for damaged in [whole.replace(b"first", b"wrong"), whole[:-1000], b""]:
        copy.write_bytes(damaged)
        assert cached.hottest() == "first" and copy.read_bytes() == whole
    cached.build("other")  # with the same build id
    assert cached.hottest() == "other"


def test_the_copies_used_longest_ago_make_room(cached):
    for age in range(1, 5):
        with open(cached.folder / f"old{age}", "wb") as file:
            file.truncate(100 << 20)
        os.utime(file.name, (1e9 - age, 1e9))
    cached.build("other")
    assert cached.hottest() == "other"
    names = {file.name for file in cached.folder.iterdir()}
    assert len(names) == 4 and {name for name in names if name.startswith("old")} == {"old1", "old2"}
