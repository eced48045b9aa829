"""Each function has one row and a true name, whatever the compiler and the linker did to it."""

import os
import platform
import re
import shutil

import pytest
from harness import PROGRAMS, need, need_rustc_flags, tool

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="these count with the translator")
SPIN = "volatile long sink;\n#define SPIN(n) for (long i = 0; i < (n); i++) sink += i\n"
INLINED = SPIN + """
static inline __attribute__((always_inline)) void inner(long n) { SPIN(n); }
__attribute__((noinline)) void outer(long n) { inner(n); sink++; }
int main(int count, char **words) { outer(1000000L * count); return 0; }
"""


def make(sear, compiler, sources, *flags):
    for name, text in sources.items():
        (sear.folder / name).write_text(text)
    tool(compiler, *flags, *(sear.folder / name for name in sources), "-o", sear.folder / "program")


def count(sear, *words):
    sear.run("count", *(words or ["./program"]))
    return sear.report("--top", "0")


def hot_rows(report):
    return [row for row in report["rows"] if row["self"] > 200000 and ".so" not in row["module"]]


def marked_lines(source):
    lines = (PROGRAMS / "names" / source).read_text().splitlines()
    return {line.split(" // ")[1]: number for number, line in enumerate(lines, 1) if " // " in line}


@pytest.mark.parametrize("flags", [(), ("-flto",), ("-gdwarf-4", "-fdebug-types-section")])
def test_gcc_names_inlined_functions_with_their_scopes(sear, build, flags):
    report = count(sear, build("names/scopes.cpp", "-g", *flags, compiler="g++"))
    line = marked_lines("scopes.cpp")
    expected = {
        "(anonymous namespace)::Cell::run(int) const": (line["1"], 1),
        "(anonymous namespace)::Cell::run(char const*, unsigned long)": (line["2"], 2),
        "geo::Grid::run(int)": (line["3"], 3),
        "first(int)::{lambda(int)#1}::operator()(int) const": (line["4"], 4),
        "second(int)::{lambda(int)#1}::operator()(int) const": (line["5"], 5),
        "second(int)::{lambda(int)#2}::operator()(int) const": (line["5"], 6),
        "geo::Grid::Grid(int)": (line["7"], 7),
        "geo::both(int)": (line["8"], 8),
    }
    for n in [1, 2]:
        closure = f"second(int)::{{lambda(int)#{n}}}"
        expected[f"geo::call<{closure}>({closure}, int (*)(char), int)"] = (line["8"] - 1, 4 + n)
    assert {row["name"]: row["line"] for row in hot_rows(report)} == {name: row[0] for name, row in expected.items()}
    for name, (_, rounds) in expected.items():
        assert round(report.row(name)["self"] / (rounds * 100000), 2) in (5, 6, 7), "whole instructions in each round"
    assert {row["name"] for row in hot_rows(sear.report("--fold"))} == {
        "(anonymous namespace)::Cell::run", "geo::Grid::run", "first", "second", "geo::Grid::Grid", "geo::both", "geo::call"}


def test_a_lambda_outside_functions_is_named_by_its_variable(sear):
    make(sear, "g++", {"a.cpp": SPIN + """
auto first = [](long n) { SPIN(n); };
constexpr auto second = [](long n) { SPIN(2 * n); };
namespace geo { static const auto third = [](auto n) { SPIN(3 * n); }; }
int main(int n, char **) { first(100000L * n); second(100000L * n); geo::third(100000L * n); }"""}, "-O2", "-g", "-std=c++17")
    assert [row["name"] for row in hot_rows(count(sear))] == [
        "geo::third::{lambda(auto)#1}::operator()<long>(long) const", "second::{lambda(long)#1}::operator()(long) const",
        "first::{lambda(long)#1}::operator()(long) const"]
    assert [row["name"] for row in hot_rows(sear.report("--fold"))] == ["geo::third", "second", "first"]


@pytest.mark.parametrize("compiler, flag", [("g++", "-g1"), ("clang++-19", "-gmlt")])
def test_line_tables_keep_namesakes_apart(sear, build, compiler, flag):
    rows = hot_rows(count(sear, build("names/scopes.cpp", flag, compiler=compiler)))
    line = marked_lines("scopes.cpp")
    assert all(row["file"].endswith("scopes.cpp") for row in rows)
    for name, marks in [(r"(.*::)?run\b", "123"), (r"operator\(\)", "455")]:
        assert sorted(row["line"] for row in rows if re.match(name, row["name"])) == [line[mark] for mark in marks]


def test_line_tables_give_a_function_one_row_across_units(sear):
    (sear.folder / "both.h").write_text(f"""extern {SPIN}
static inline __attribute__((always_inline)) void work(long n, int twice) {{
    if (twice) sink = 1;
    SPIN(n);
}}""")
    make(sear, "clang-19", {"a.c": '#include "both.h"\nvolatile long sink; void other(long n) { work(n, 0); }',
                            "b.c": '#include "both.h"\nvoid other(long);\n'
                                   "int main(int n, char **v) { work(n * 500000, 1); other(n * 500000); }"}, "-O1", "-gmlt")
    assert [(row["name"], os.path.basename(row["file"])) for row in hot_rows(count(sear))] == [("work", "both.h")]


def test_a_symbol_that_no_demangler_reads_is_named_from_its_entry(sear):
    make(sear, "g++", {"a.cpp": SPIN + """
namespace geo { __attribute__((noinline)) void area(long n) asm("_ZN3geo4areaE9"); void area(long n) { SPIN(n); } }
int main(int n, char **) { geo::area(1000000L * n); }"""}, "-O1", "-g")
    assert count(sear)["rows"][0]["name"] == "geo::area(long)"


@pytest.mark.once
def test_a_function_of_a_cxx_module(sear):
    (sear.folder / "m.cppm").write_text("export module my.shapes; volatile long sink; export namespace geo { struct Grid {\n"
                                        "__attribute__((noinline)) void area(int n) { while (n--) sink = n; } }; }")
    flags, module = ["-std=c++20", "-O1", "-g"], sear.folder / "m.pcm"
    tool("clang++-19", *flags, "--precompile", sear.folder / "m.cppm", "-o", module)
    make(sear, "clang++-19", {"a.cpp": "import my.shapes; int main() { geo::Grid().area(1000); }"},
         *flags, f"-fmodule-file=my.shapes={module}", module)
    report = count(sear, "--region", "geo::Grid::area", "./program")
    assert report.share("geo::Grid@my.shapes::area(int)") == 1
    assert sear.report("--fold").share("geo::Grid::area") == 1


RUST_METHODS = {"shapes::geo::Grid::cells", "shapes::geo::Grid::<as shapes::geo::Area>::area",
                "shapes::geo::Area::<for u64>::area", "shapes::geo::Grid::<as core::ops::drop::Drop>::drop",
                "shapes::geo::<impl core::convert::From<&shapes::geo::Grid> for u32>::from"}


@pytest.mark.once
@pytest.mark.parametrize("flags", ["", "-Csymbol-mangling-version=v0"])
def test_rust_has_one_spelling_in_counts_and_traces(sear, flags):
    need("cargo")
    (sear.folder / "src").mkdir()
    (sear.folder / "Cargo.toml").write_text('[package]\nname = "shapes"\nversion = "0.1.0"\nedition = "2021"\n')
    shutil.copy(PROGRAMS / "names" / "shapes.rs", sear.folder / "src" / "main.rs")
    options = {"as_root": True, "env": {"PATH": os.environ["PATH"], "RUSTFLAGS": flags}}
    sear.run("cargo", "--count", "--tag", "counted", **options)
    counted = set(sear.report(".sear/counted.sear", "--top", "0").names())
    sear.run("cargo", "--trace", **options)
    assert set(sear.report("--top", "0").names()) <= counted
    sear.run("cargo", "--trace", "--only", "^shapes::", **options)
    traced = set(sear.report("--top", "0").names())
    assert RUST_METHODS <= traced and all(name.startswith("shapes::") for name in traced)


@pytest.mark.once
@pytest.mark.parametrize("level, pattern", [("1", r"shapes::(short|long)::\{closure(#0)?\}"),
                                            ("line-tables-only", r"(shapes::.*\{closure|\{async_fn).*")])
def test_async_functions_have_their_own_rows(sear, build, level, pattern):
    need_rustc_flags(f"-Cdebuginfo={level}")
    report = count(sear, build("names/shapes.rs", "--edition=2021", "-O", f"-Cdebuginfo={level}", compiler="rustc"))
    line = marked_lines("shapes.rs")
    rows = sorted((row for row in report["rows"] if re.fullmatch(pattern, row["name"]) and row["total"] > 100000
                   and row["line"] >= line["in short"] - 1), key=lambda row: row["line"])
    assert len(rows) == 2 and round(rows[1]["total"] / rows[0]["total"]) == 3
    assert line["in long"] - rows[1]["line"] in (0, 1)


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-g"]), ("gcc", ["-g1"]), ("clang++", ["-g"])])
def test_headers_with_one_name_in_two_folders(sear, compiler, flags):
    """The third unit reaches the first header by another path."""
    sources = {"main.c": "volatile long sink; void f0(void), f1(void), f2(void); int main(void) { f0(); f1(); f2(); }"}
    for folder in ["sse", "avx"]:
        (sear.folder / folder).mkdir()
        (sear.folder / folder / "dsp.h").write_text(
            "extern volatile long sink; static inline __attribute__((always_inline)) void step(long n) { while (n--) sink += n; }\n")
    for i, (path, rounds) in enumerate([("sse", 100000), ("avx", 900000), ("avx/.././/sse", 200000)]):
        sources[f"{i}.c"] = f'#include "{path}/dsp.h"\nvoid f{i}(void) {{ step({rounds}); }}\n'
    make(sear, compiler, sources, "-O1", *flags)
    avx, sse = hot_rows(count(sear))
    assert [os.path.normpath(row["file"]).split("/")[-2] for row in (avx, sse)] == ["avx", "sse"]
    assert round(avx["self"] / sse["self"], 1) == 3


@pytest.mark.parametrize("flags", [("-ffunction-sections", "-fuse-ld=bfd"), ("-gdwarf-4", "-fuse-ld=bfd"), ("-fuse-ld=gold",)])
def test_discarded_code_gives_live_code_no_line_and_no_name(sear, flags):
    """The dead functions are long enough to cover the addresses of the live one."""
    dead = "".join(f"void dead{i}(void) {{ step(); step(); }} " for i in range(150))
    make(sear, "gcc", {"a.c": f"""volatile long sink;
static inline __attribute__((always_inline)) void step(void) {{ sink += 3; }} {dead}
__attribute__((noinline, section(".text.live"))) void live(long n) {{ while (n--) sink += n; }}
__attribute__((section(".text.main"))) int main(int count, char **words) {{ live(1000000L * count); return 0; }}
"""}, "-O1", "-g", "-Wl,--gc-sections", *flags)
    assert "dead" not in tool("nm", sear.folder / "program")
    count(sear)
    rows = [row for row in sear.report("--by", "line", "--top", "0")["rows"] if row["module"] == "program" and row["line"]]
    assert {(row["name"], row["line"]) for row in rows} == {("live", 3), ("main", 4)}


@pytest.mark.parametrize("compiler, linker, suffix", [("clang-19", "lld", "c"), ("gcc", "mold", "c"), ("g++", "lld", "cpp")])
def test_folded_functions_name_each_other(sear, compiler, linker, suffix):
    names = ["idle", "really_hot", "third"]
    functions = "".join(f"__attribute__((noinline)) void {name}(long n) {{ SPIN(n); }}\n" for name in names)
    main = "int main(int n, char **v) { if (n > 5) { idle(n); third(n); } really_hot(1000000L * n); }"
    make(sear, compiler, {f"a.{suffix}": SPIN + functions + main}, "-O1", "-g", "-ffunction-sections",
         f"-fuse-ld={linker}", "-Wl,--icf=all")
    if linker == "mold" and not set(names) <= set(tool("nm", sear.folder / "program").split()):
        pytest.skip("this mold keeps no symbols of the functions that it folds")
    row = count(sear)["rows"][0]
    own, *others = re.fullmatch(r"(\w+) \[shares code with (\w+), (\w+)\]", row["name"].replace("(long)", "")).groups()
    assert sorted([own, *others]) == names
    assert row["line"] == sear.report("--by", "line")["rows"][0]["line"] == 3 + names.index(own)
    assert sear.report("--focus", "really_hot")["total"] == row["total"]
    assert sear.report("--fold")["rows"][0]["name"] == own


@pytest.mark.parametrize("compiler, suffix, flag", [("gcc", "c", "-g"), ("g++", "cpp", "-g"), ("g++", "cpp", "-g1")])
def test_static_functions_that_gold_folds(sear, compiler, suffix, flag):
    """gold keeps the symbol of only one of them."""
    def static(name):
        return f"static __attribute__((noinline)) void {name}(long n) {{ SPIN(n); }}\n"

    make(sear, compiler, {
        f"a.{suffix}": SPIN + static("idle") + static("third") + "void rest(long n) { idle(n); third(n); }",
        f"b.{suffix}": "extern " + SPIN + "\n\n" + static("really_hot") + "void rest(long);\n"
                       "int main(int n, char **v) { if (n > 5) rest(n); really_hot(1000000L * n); }",
    }, "-O1", flag, "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all")
    names = ["idle", "third", "really_hot"]
    assert sum(name in tool("nm", sear.folder / "program") for name in names) == 1
    row = count(sear)["rows"][0]
    own, *others = re.fullmatch(r"(\w+) \[shares code with (\w+), (\w+)\]", row["name"].replace("(long)", "")).groups()
    assert {own, *others} == set(names) and row["line"] == 3 + names.index(own)
    assert "main" in sear.report("--top", "0").names()


@pytest.mark.parametrize("flags", [(), ("-g", "-fuse-ld=gold")])
def test_aliases_are_not_called_folded(sear, flags):
    make(sear, "g++", {"a.cpp": SPIN + """
struct Grid { Grid(long); }; __attribute__((noinline)) Grid::Grid(long n) { SPIN(n); }
extern "C" { __attribute__((noinline)) void work(long n) { SPIN(2 * n); }
void other_name(long) __attribute__((weak, alias("work"))); void __work(long) __attribute__((alias("work"))); }
int main(int n, char **) { Grid grid(1000000L * n); work(1000000L * n); }"""}, "-O1", *flags)
    report = count(sear)
    assert report.names()[:2] == ["work", "Grid::Grid(long)"] and not any("shares code" in name for name in report.names())


def test_assembly_without_sizes(sear):
    def loop(label, rounds):
        return f"mov ${rounds}, %ecx\n{label}: dec %ecx\njnz {label}\nret\n"

    make(sear, "gcc", {"a.c": "void typed(void), plain(void); int main(void) { typed(); plain(); }", "b.s": f"""
.text
.globl typed, plain
.type typed, @function
typed: {loop("again", 400000)}
plain: call helper
call .Lnameless
{loop("plain.loop", 300000)}
helper: {loop(".Lloop", 200000)}
.Lnameless: .cfi_startproc
{loop(".Lother", 150000)}
.cfi_endproc
.section .note.GNU-stack, "", @progbits
"""})
    rows = [(re.sub("0x.*", "", row["name"]), row["self"]) for row in hot_rows(count(sear))]
    assert rows == [("typed", 800002), ("plain", 600004), ("helper", 400002), ("program+", 300002)]


def run_dwz(sear, *flags):
    shutil.copy(sear.folder / "program", sear.folder / "sibling")
    tool("dwz", "-m", sear.folder / "common", *flags, sear.folder / "program", sear.folder / "sibling")


def assert_lacks_supplement(sear):
    report = count(sear)
    assert report["rows"][0]["name"] == "outer" and report.says("missing or from another build")


@pytest.mark.parametrize("form", [(), ("--dwarf-5",)])
def test_the_supplementary_file_of_dwz(sear, form):
    make(sear, "gcc", {"a.c": INLINED.replace("inner", "wrong")}, "-O2", "-g")
    run_dwz(sear, *form)
    (sear.folder / "common").rename(sear.folder / "old")
    make(sear, "gcc", {"a.c": INLINED}, "-O2", "-g")
    run_dwz(sear, *form, "-M", "../.dwz/common")

    # As in a package: the link is relative to the debug file, which is found through a symbolic link.
    for folder in ["debug/bin", "debug/.dwz", "elsewhere"]:
        (sear.folder / folder).mkdir(parents=True)
    debug, supplement = sear.folder / "debug/bin/program.debug", sear.folder / "debug/.dwz/common"
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", sear.folder / "program", debug)
    tool("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", sear.folder / "program")
    (sear.folder / "program.debug").symlink_to(debug)
    (sear.folder / "common").rename(supplement)
    assert count(sear)["rows"][0]["name"] == "inner"

    supplement.rename(sear.folder / "elsewhere/common")
    assert_lacks_supplement(sear)
    (sear.folder / "old").rename(supplement)
    assert_lacks_supplement(sear)
    assert count(sear, "--debug-dir", "elsewhere", "./program")["rows"][0]["name"] == "inner"


def test_split_dwarf_that_has_moved(sear):
    (sear.folder / "a.c").write_text(INLINED)
    for folder in ["built", "elsewhere"]:
        (sear.folder / folder).mkdir()
    tool("clang-19", "-O2", "-g", "-gsplit-dwarf", "-c", sear.folder / "a.c", "-o", sear.folder / "built/a.o")
    tool("clang-19", sear.folder / "built/a.o", "-o", sear.folder / "program")
    tool("llvm-dwp-19", "-e", sear.folder / "program", "-o", sear.folder / "elsewhere/program.dwp")
    (sear.folder / "built/a.dwo").rename(sear.folder / "a.dwo")
    assert count(sear)["rows"][0]["name"] == "inner"

    (sear.folder / "a.c").write_text(INLINED.replace("inner", "wrong"))
    tool("clang-19", "-O2", "-g", "-gsplit-dwarf", "-c", sear.folder / "a.c", "-o", sear.folder / "a.o")
    report = count(sear)
    assert report["rows"][0]["name"] == "outer" and report.says(".dwp")
    assert count(sear, "--debug-dir", "elsewhere", "./program")["rows"][0]["name"] == "inner"


def test_one_note_has_the_share_the_cause_and_the_remedy_of_missing_names(sear):
    """The program is stripped, and so is the distribution's zlib, which has no debug package here."""
    make(sear, "gcc", {"a.c": SPIN + """
int compress(char *, long *, const char *, long);
static char text[100000], packed[100000];
int main(void) { long size = sizeof(packed); SPIN(300000); return compress(packed, &size, text, sizeof(text)); }
"""}, "-O1", "-s", "-Wl,--no-as-needed", "-lz")
    report = count(sear)
    nameless = [row for row in report["rows"] if "+0x" in row["name"]]
    library = next((row for row in nameless if row["module"].startswith("libz.")), None)
    if not library:
        pytest.skip("zlib has its symbols here")
    (note,) = report["notes"]
    assert note.startswith(f"{sum(row['self'] for row in nameless) / report['total']:.1%} of the total is in code without names.")
    assert re.search(r"libz\S+ \(\S+%\).* stripped: install the system's debug package.* program \(\S+%\) is stripped: run a build", note)
    assert "with -g" not in sear.run("annotate", library["name"]).stdout
    assert "with -g" in sear.run("annotate", next(row for row in nameless if row["module"] == "program")["name"]).stdout
