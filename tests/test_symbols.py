"""Names, inline frames and lines, however the binary was built, stripped or replaced."""

import re
import shutil
import struct

import pytest
from harness import PROGRAMS, STATISTICAL, assert_share, tool


def line_marked(mark):
    lines = (PROGRAMS / "inlined.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def assert_inline_chain(sear, program):
    report = sear.profile(program)
    assert report["rows"][0]["name"] == "inner" and report.share("inner") > 0.9
    for name in ["inner", "outer"]:
        row = report.row(name)
        assert (row["file"], row["line"]) == (str(PROGRAMS / "inlined.c"), line_marked(f"declares {name}"))
    stacks = sear.sampled_stacks()
    assert max(stacks, key=stacks.get)[-4:] == ("main", "outer", "middle", "inner")
    hot = {(row["name"], row["line"]) for row in sear.report("--by", "line")["rows"]
           if row["total"] > 0.9 * report.sampled() and row["file"] == str(PROGRAMS / "inlined.c")}
    assert hot >= {("inner", line_marked("hot")), ("middle", line_marked("calls inner")),
                   ("outer", line_marked("calls middle"))}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("extra", ["-O2", "-gz", "-flto", "-ffunction-sections"])
def test_dwarf(sear, build, compiler, version, extra):
    linker = ["-fuse-ld=lld"] if compiler == "clang" else []
    assert_inline_chain(sear, build("inlined.c", version, extra, *linker, compiler=compiler))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf(sear, compiler, version):
    tool(compiler, "-O2", version, "-gsplit-dwarf", "-c", PROGRAMS / "inlined.c", "-o", sear.folder / "part.o")
    tool(compiler, sear.folder / "part.o", "-o", sear.folder / "program")
    assert_inline_chain(sear, "./program")
    (sear.folder / "part.dwo").unlink()
    report = sear.profile("./program")
    assert report.says(".dwo") and report["rows"][0]["name"] == "outer"


@pytest.mark.parametrize("method", ["zlib-gnu", "zstd"])
def test_other_compression(sear, build, method):
    tool("objcopy", f"--compress-debug-sections={method}", build("inlined.c", "-g"), sear.folder / "program")
    assert_inline_chain(sear, "./program")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("folder", [".", ".debug"])
def test_debug_link(sear, build, build_id, folder):
    built = build("inlined.c", "-g", f"-Wl,--build-id={build_id}")
    debug = sear.folder / folder / "program.debug"
    debug.parent.mkdir(exist_ok=True)
    tool("objcopy", "--only-keep-debug", built, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", built, sear.folder / "program")
    assert_inline_chain(sear, "./program")

    tool("objcopy", "--only-keep-debug", build("inlined.c", "-g", "-O1", f"-Wl,--build-id={build_id}"), debug)
    assert sear.profile("./program")["rows"][0]["name"].startswith("program+0x")


def test_build_id_folder_names_the_c_library(sear, shapes):
    tool("dpkg-query", "--status", "libc6-dbg")
    row = sear.profile(shapes, "flat", "100").row("__libc_start_call_main")
    assert row["module"] == "libc.so.6" and row["file"].endswith("libc_start_call_main.h")


def test_mini_debug_info(sear, build):
    built, symbols = build("inlined.c"), sear.folder / "symbols"
    tool("objcopy", "--only-keep-debug", built, symbols)
    tool("xz", symbols)
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={symbols}.xz", built, sear.folder / "program")
    assert sear.profile("./program")["rows"][0]["name"] == "outer"


def test_nameless_code_is_one_row_at_its_start(sear, build):
    built = build("library.c", "-shared", "-fPIC", "-fno-toplevel-reorder")
    starts = {line.split()[2]: int(line.split()[0], 16) for line in tool("nm", "--defined-only", built).splitlines()}
    assert 0 < starts["hidden"] - starts["exported"] < 64
    tool("strip", built, "-o", sear.folder / "bare.so")
    report = sear.profile(build("loader.c"), "./bare.so")
    assert report["rows"][0]["name"] == f"bare.so+{starts['hidden']:#x}"
    assert report["rows"][0]["self"] > 0.9 * report.sampled()
    assert report.row("exported")["self"] == 0 and report.share("exported") > 0.9


def test_libraries_that_share_an_address(sear, build):
    for name in ["one.so", "two.so"]:
        shutil.copy(build("library.c", "-shared", "-fPIC"), sear.folder / name)
    sear.run("record", build("loader.c"), "./one.so", "./two.so", "./one.so")
    report = sear.report("--by", "module")
    assert_share(report.row("one.so")["self"], report.sampled(), 2 / 3)
    assert_share(report.row("two.so")["self"], report.sampled(), 1 / 3)


@pytest.mark.parametrize("flags", [(), ("-fuse-ld=lld",), ("-static",), ("-fcf-protection", "-Wl,-z,ibtplt")])
def test_stubs_are_named_after_their_target(sear, build, flags):
    report = sear.profile(build("stub.c", *flags))
    assert report.row("strlen@plt")["module"] == "stub" and report.whole_share() >= 0.98
    stacks = sear.sampled_stacks()
    assert max(stacks, key=stacks.get)[-2:] == ("main", "strlen@plt")


def test_vdso(sear, shapes):
    sear.run("record", shapes, "clock_calls", "300")
    assert sear.report("--by", "module").share("[vdso]") > 0.3


def test_a_program_that_deletes_itself(sear, shapes):
    shutil.copy(shapes, sear.folder / "gone")
    assert sear.profile("sh", "-c", "./gone deletes_itself 200; true").share("deletes_itself") > 0.9


@pytest.mark.parametrize("replace", ["cat {} > program", "rm program; cp {} program"])
def test_a_program_that_is_rebuilt_during_the_run(sear, build, replace):
    first, second = (build("named.c", f'-DSYMBOL="{name}"') for name in ["first", "second"])
    report = sear.profile("sh", "-c", f"cp {first} program; ./program; {replace.format(second)}; ./program; : > program")
    for name in ["first", "second"]:
        assert_share(report.row(name)["total"], report.sampled(), 0.5, slack=0.05)


def test_a_recording_needs_no_binaries(sear, shapes):
    program = shutil.copy(shapes, sear.folder / "program")
    before = sear.profile(program, "flat", "100")
    program.unlink()
    assert sear.report() == before


def test_an_unfinished_recording_never_takes_names_from_another_build(sear, build):
    program = shutil.copy(build("named.c", '-DSYMBOL="first"'), sear.folder / "program")
    sear.profile(program)
    data = (sear.folder / "profile.sear").read_bytes()
    (sear.folder / "profile.sear").write_bytes(data[:data.rindex(b"STRS") - 8])
    assert sear.report().share("first") > 0.9
    shutil.copy(build("named.c", '-DSYMBOL="second"', "-O1"), program)
    report = sear.report()
    assert report.says("has changed") and not {"first", "second"} & set(report.names())


@pytest.mark.parametrize("damage", ["table_offset", "cut", "noise"])
def test_a_damaged_binary_that_still_runs(sear, shapes, damage):
    image = bytearray(shapes.read_bytes())
    table = struct.unpack_from("<Q", image, 0x28)[0]
    if damage == "table_offset":
        struct.pack_into("<Q", image, 0x28, 1 << 40)
    elif damage == "cut":
        del image[table + 100:]
    else:
        image[table + 64:] = bytes(i * 37 % 251 for i in range(len(image) - table - 64))
    (sear.folder / "program").write_bytes(image)
    (sear.folder / "program").chmod(0o755)
    report = sear.profile("./program", "flat", "200")
    assert report.says("damaged ELF") and report["rows"][0]["name"].startswith("program+0x")
    assert report.whole_share() >= 0.98


@pytest.mark.timing
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names_and_folding(sear, build, compiler):
    report = sear.profile(build("templates.cpp", "-g", compiler=compiler))
    assert_share(report.row("demo::Grinder<int>::grind(int)")["total"], report.sampled(), 1 / 3)
    folded = sear.report("--fold")
    assert_share(folded.row("demo::Grinder::grind")["total"], report.sampled(), 2 / 3)
    assert not [name for name in folded.names() if "operator" in name]
    assert folded.share("demo::run") > 0.95, STATISTICAL


@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)])
def test_rust(sear, build, flags):
    report = sear.profile(build("generic.rs", "-O", "-g", *flags, compiler="rustc"))
    assert report.whole_share() >= 0.98
    assert not [name for name in report.names() if re.search(r"::h[0-9a-f]{16}|^_R|^_ZN|\[[0-9a-f]{8,}\]", name)]
    assert len([name for name in report.names() if re.fullmatch(r"generic::grind(::<.*>)?", name)]) == 2
    assert report.share("generic::mix") > 0.9 and report.row("generic::mix")["file"].endswith("generic.rs")
    assert sear.report("--fold").share("generic::grind") > 0.95


@pytest.mark.parametrize("symbol, in_lean", [("l_foo", "foo"), ("initialize_libuv", "initialize_libuv"),
                                             ("initialize_Foo_Bar", "[module_init] Foo.Bar")])
def test_lean_names_need_lean_code(sear, build, symbol, in_lean):
    flag = f'-DSYMBOL="{symbol}"'
    assert sear.profile(build("named.c", flag)).share(symbol) > 0.9
    assert sear.profile(build("named.c", flag, "-DWITH_LEAN_RUNTIME")).share(in_lean) > 0.9
