"""Names for a stripped Lean toolchain, from its static libraries, and the categories that follow."""

import collections
import os
import platform
import random
import shutil

import pytest
from format_writer import Recording
from harness import STATISTICAL, conda_tool, tool

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="names are recovered on x86-64 only")

# left and right have the same bytes, and so do the two unused and one_of functions.
RUNTIME = """
#define LOCAL static __attribute__((noipa, used))
#define LONG(x) x * x * x * 123457 + (x ^ 987654321) / 1001 + (x >> 3) % 77
LOCAL long left(long x) { return x * 3 + 1; }
LOCAL long right(long x) { return x * 3 + 1; }
LOCAL long in_table(long x) { return LONG(x); }
LOCAL long one_of_a(long x) { return LONG(x) + 1; }
LOCAL long one_of_b(long x) { return LONG(x) + 1; }
LOCAL long short_in_table(long x) { return x - 5; }
long (*table[])(long) = { in_table, one_of_a, one_of_b, short_in_table };
long lean_box_both(long x) { return left(x) ^ right(x + FACTOR); }
"""


def functions_of(library):
    """The names at each address that has a function."""
    names = collections.defaultdict(set)
    for line in tool("nm", "-S", "--defined-only", library).splitlines():
        words = line.split()
        if len(words) == 4 and words[2] in "tTwW":
            names[int(words[0], 16)].add(words[3])
    return names


def recovered(sear, library, addresses, **options):
    """What sear calls each address, or None."""
    made = Recording()
    info = library.stat()
    module = made.add("MODS", kind=1, path=str(library), size=info.st_size, mtime_ns=info.st_mtime_ns)
    for address in addresses:
        made.sample([made.add("LOCS", module=module, address=address)])
    made.save(sear)
    rows = sear.report("--by", "instruction", "--raw", env={"XDG_CACHE_HOME": str(sear.folder / "cache")},
                       **options)["rows"]
    return {row["address"]: None if "+0x" in row["name"] else row["name"] for row in rows}


def link_stripped(folder, *flags):
    library = folder / "libleanshared.so"
    tool("gcc", "-shared", "-Wl,--build-id=none", "-Wl,-Bsymbolic", *flags, "-o", library,
         "-Wl,--whole-archive", *folder.glob("*.a"), "-Wl,--no-whole-archive")
    truth = functions_of(library)
    tool("strip", library)
    return library, truth


def make_runtime(folder, factor=7):
    (folder / "runtime.c").write_text(RUNTIME)
    tool("gcc", "-O2", "-fPIC", "-ffunction-sections", f"-DFACTOR={factor}", "-c", folder / "runtime.c", "-o", folder / "runtime.o")
    (folder / "libleanrt.a").unlink(missing_ok=True)
    tool("ar", "rc", folder / "libleanrt.a", folder / "runtime.o")


@pytest.mark.parametrize("flags", [["-Wl,--gc-sections"], ["-fuse-ld=lld", "-Wl,--icf=all"]], ids=["ld", "lld"])
def test_no_name_differs_from_the_symbol_that_was_stripped(sear, flags):
    shutil.copy(conda_tool("lean4=4.33") / "lib/lean/libleancpp.a", sear.folder)
    library, truth = link_stripped(sear.folder, *flags)
    exported = {int(line.split()[0], 16) for line in tool("nm", "-D", "--defined-only", library).splitlines()}
    names = recovered(sear, library, truth.keys() - exported)
    assert [name for address, name in names.items() if name and name not in truth[address]] == []
    assert len(names) > 500 and sum(map(bool, names.values())) > 0.8 * len(names)


def test_twins_are_told_apart_by_their_callers_or_stay_nameless(sear):
    make_runtime(sear.folder)
    library, truth = link_stripped(sear.folder)

    def named():
        names = recovered(sear, library, truth)
        assert all(name is None or name in truth[address] for address, name in names.items())
        return set(names.values()) - {None, "lean_box_both"}

    assert named() == {"left", "right", "in_table"}
    [cache] = (sear.folder / "cache" / "sear").iterdir()
    first = cache.stat().st_ino
    assert named() == {"left", "right", "in_table"} and cache.stat().st_ino == first
    whole = cache.read_bytes()
    for damaged in [b"", whole[:-3], whole.replace(b"left", b"lift")]:
        assert damaged != whole
        cache.write_bytes(damaged)
        assert named() == {"left", "right", "in_table"} and cache.read_bytes() == whole

    # In another build the caller differs, so it proves nothing.
    make_runtime(sear.folder, factor=8)
    assert named() == {"in_table"}

    archive = (sear.folder / "libleanrt.a").read_bytes()
    chance = random.Random(1)
    for _ in range(30):
        damaged = bytearray(archive[:chance.choice([len(archive), chance.randrange(100, len(archive))])])
        for _ in range(8):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (sear.folder / "libleanrt.a").write_bytes(damaged)
        assert recovered(sear, library, truth).keys() == truth.keys()


@pytest.mark.once
def test_names_that_lack_an_archive_are_not_cached(sear):
    make_runtime(sear.folder)
    library, truth = link_stripped(sear.folder)
    os.truncate(sear.folder / "libleanrt.a", 4 << 30)
    assert "left" not in recovered(sear, library, truth, wrapper=["prlimit", f"--as={2 << 30}"]).values()
    assert "left" in recovered(sear, library, truth).values()


@pytest.mark.once
@pytest.mark.timing
@pytest.mark.parametrize("source, category, function", [
    ("example : (List.range 1500).foldl (· + ·) 0 = 1124250 := by decide +kernel\n" * 8,
     "Lean kernel (C++)", "lean::type_checker::whnf_core"),
    ("def spin : Nat → Nat → Nat\n  | 0, a => a\n  | n + 1, a => spin n ((a * 31 + 7) % 1001)\n#eval spin 2000000 1\n",
     "Lean interpreter", "lean::ir::interpreter::"),
], ids=["kernel", "interpreter"])
def test_the_real_toolchain(sear, shared_folder, source, category, function):
    cache = shared_folder / "lean-cache"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)
    (sear.folder / "Slow.lean").write_text(source)
    report = sear.profile(conda_tool("lean4=4.33") / "bin/lean", "Slow.lean", env={"XDG_CACHE_HOME": str(cache)})
    assert any(name.startswith(function) for name in report.names())
    assert sum(row["self"] for row in report["rows"] if "libleanshared.so+0x" in row["name"]) < 0.01 * report["total"]
    rows = {row["name"]: row["self"] for row in sear.report("--by", "category")["rows"]}
    assert sum(rows.values()) == report["total"]
    assert max((name for name in rows if name.startswith("Lean")), key=rows.get) == category, STATISTICAL


def test_categories_follow_callers(sear):
    made = Recording()
    lean, libc = made.add("MODS", path="/lib/libleanshared.so"), made.add("MODS", path="/lib/libc.so.6")

    def at(symbol, module=lean):
        name = sear.run("demangle", symbol).stdout.strip()
        return made.location((made.function(module, name, symbol=symbol), 0))

    elaborate, check, power = at("l_Lean_Elab_run___boxed"), at("lean_add_decl"), at("lean_nat_pow")
    made.sample([elaborate], 1)
    made.sample([elaborate, at("lean_instantiate_expr_mvars")], 2)
    made.sample([elaborate, power], 4)
    made.sample([elaborate, check, power], 8)
    made.sample([elaborate, check, at("_ZNSt6vectorIN4lean4exprESaIS1_EE5clearEv")], 16)
    made.sample([elaborate, check, at("malloc", libc), at("mmap", libc)], 32)
    made.sample([at("[not sampled]", made.add("MODS", path="[not sampled]"))], 64)
    made.save(sear)
    assert {row["name"]: row["self"] for row in sear.report("--by", "category")["rows"]} == {
        "Lean elaborator and compiler": 3, "Lean runtime": 4, "Lean kernel (C++)": 24,
        "Reference counting and allocation": 32, "[not sampled]": 64}
    assert "form no tree" in sear.error("report", "--by", "category", "--tree")
