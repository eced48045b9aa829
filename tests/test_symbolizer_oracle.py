"""Compares the function, inline chain and lines of thousands of addresses with llvm-symbolizer's."""

import collections
import json
import os
import re
import shutil
import subprocess

import pytest
from format_reader import read_rows, read_strings
from format_writer import Recording
from harness import PROGRAMS, need, need_rustc_flags, tool

pytestmark = pytest.mark.once
CORPUS = PROGRAMS / "names"
ADDRESSES = 2500  # at most, of each binary
Frame = collections.namedtuple("Frame", "symbol name file line")

# Each accepted difference between two names, with its reason. Chains, files and lines must be equal.
ACCEPTED = {
    "sear gives an inlined copy the row of the compiled function, whose symbol is mangled; DWARF has only a short name":
        lambda ours, theirs, _: not theirs.symbol.startswith(("_Z", "_R")) and ours.symbol.startswith(("_Z", "_R"))
        and last_word(theirs.symbol) in ours.name,
    "sear gives one row to the variants of a constructor or destructor, and to a copy that LTO has renamed":
        lambda ours, theirs, _: plain_symbol(ours.symbol) == plain_symbol(theirs.symbol),
    "of several symbols for the same code, each tool picks its own":
        lambda ours, theirs, starts: starts[ours.symbol] & starts[theirs.symbol],
}


def last_word(name):
    return re.sub(r"^\{(closure|async_\w+)#\d+\}$", "{closure", re.split(r"(?<!operator)<", name)[0].strip())


def plain_symbol(symbol):
    """Thin LTO appends `.llvm.123` to a symbol, and full LTO `.123`. DWARF keeps the name without either."""
    return re.sub(r"([CD])[0-4](?=[EI])", r"\1", re.sub(r"(\.llvm|(?<=E))\.\d+$", "", symbol))


def run(folder, *words):
    need(words[0])
    subprocess.run([str(word) for word in words], cwd=folder, check=True)


def compile_corpus(folder, compiler, flags, link_flags):
    c, cxx = {"gcc": ("gcc", "g++"), "clang": ("clang-19", "clang++-19")}[compiler]
    run(folder, c, *flags, "-c", CORPUS / "corpus.c", "-o", "c.o")
    run(folder, cxx, *flags, "-c", CORPUS / "corpus.cpp", "-o", "cxx.o")
    run(folder, cxx, *flags, *link_flags, "cxx.o", "c.o", "-o", "program")


def package(folder):
    run(folder, "llvm-dwp-19", "-e", "program", "-o", "program.dwp")
    for file in folder.glob("*.dwo"):
        file.unlink()


def gnu_package(folder):
    run(folder, "dwp", "-e", "program", "-o", "program.dwp")
    for file in folder.glob("*.dwo"):
        file.unlink()


def compress(method):
    return lambda folder: run(folder, "objcopy", f"--compress-debug-sections={method}", "program")


def dwz(*flags):
    def move_common_part(folder):
        shutil.copy(folder / "program", folder / "sibling")
        run(folder, "dwz", *flags, "-m", "common.debug", "-M", "common.debug", "program", "sibling")
    return move_common_part


GC, ICF = "-ffunction-sections -Wl,--gc-sections", "-ffunction-sections -Wl,--icf=all"
# The last step changes only where the debug information is kept. The oracle reads the binary before it, since it
# knows neither dwz's files nor every kind of compression.
BUILDS = [
    ("gcc", "-O0 -g -fuse-ld=gold", None),
    ("gcc", "-O2 -gdwarf-5", dwz()),
    ("gcc", "-O1 -gdwarf-5", dwz("--dwarf-5")),
    ("gcc", f"-O3 -gdwarf-4 {GC}", compress("zstd")),
    ("gcc", "-O2 -g -flto -fuse-ld=mold", None),
    ("gcc", f"-O2 -g -fuse-ld=lld {GC}", None),
    ("gcc", "-Os -g1", compress("zlib-gnu")),
    ("gcc", "-O2 -gdwarf-5 -gsplit-dwarf -gz", None),
    ("gcc", "-O2 -gdwarf-4 -gsplit-dwarf", gnu_package),
    ("gcc", "-O2 -g -gdwarf64 -fdebug-types-section", None),
    ("clang", f"-O2 -gdwarf-5 -fuse-ld=lld {ICF}", compress("zlib")),
    ("clang", f"-O1 -gdwarf-4 -fuse-ld=gold {GC}", None),
    ("clang", "-O3 -g -flto=thin -fuse-ld=gold", None),
    ("clang", f"-O2 -gline-tables-only -fuse-ld=mold {GC}", None),
    ("clang", "-O2 -gdwarf-5 -gsplit-dwarf", package),
    ("clang", "-O2 -gdwarf-4 -gsplit-dwarf -ffunction-sections", package),
    ("clang", "-O2 -gdwarf-5 -gsplit-dwarf=single -fuse-ld=lld", None),
    ("rustc", "-Copt-level=0 -g", None),
    ("rustc", "-O -g -Csymbol-mangling-version=v0 -Csplit-debuginfo=packed", None),
    ("rustc", "-Copt-level=3 -g -Clto", compress("zlib")),
    ("rustc", "-O -Cdebuginfo=line-tables-only -Ccodegen-units=4", None),
]


def functions_of(program):
    """The ranges of its functions, and the starts that each symbol has."""
    ranges, starts = set(), collections.defaultdict(set)
    for words in map(str.split, tool("nm", "--defined-only", "--print-size", program).splitlines()):
        if len(words) == 4 and words[2] in "tTW":
            ranges.add((int(words[0], 16), int(words[1], 16), "shapes" in words[3]))
            starts[words[3]].add(words[0])
    return sorted(ranges), starts


def choose_addresses(ranges):
    def spread(of_crate):
        every = [address for start, size, own in ranges if own == of_crate for address in range(start, start + size)]
        return every[::len(every) // ADDRESSES + 1]
    return sorted({*spread(True), *spread(False)})


def ask_llvm(program, addresses):
    need("llvm-symbolizer-19")
    answer = subprocess.run(["llvm-symbolizer-19", f"--obj={program}", "--output-style=JSON", "--no-demangle",
                             "--no-debuginfod"], input="\n".join(map(hex, addresses)), cwd=program.parent, text=True,
                            stdout=subprocess.PIPE, check=True)
    return [[Frame(frame["FunctionName"], "", frame["FileName"], frame["Line"]) for frame in json.loads(line)["Symbol"]]
            for line in answer.stdout.splitlines()]


def read_chains(path):
    """The frames of each location, the innermost first."""
    texts = read_strings(path)
    functions, frames = ({row["id"]: row for row in read_rows(path, tag)} for tag in ["FUNC", "FRAM"])

    def chain(frame_id):
        frame = frames[frame_id]
        function = functions[frame["function"]]
        return [Frame(texts[function["symbol"]], texts[function["name"]], texts[frame["file"]], frame["line"]),
                *(chain(frame["inlined_into"]) if frame["inlined_into"] else [])]
    return [chain(row["frame"]) for row in read_rows(path, "NAME")]


def ask_sear(sear, program, addresses):
    """sear symbolizes what an unfinished recording has no names for."""
    recording, file = Recording(), program.stat()
    module = recording.add("MODS", kind=1, path=str(program), size=file.st_size, mtime_ns=file.st_mtime_ns)
    for address in addresses:
        recording.sample([recording.add("LOCS", module=module, address=address)])
    recording.save(sear)
    sear.run("import", "made.sear", "-o", "named.sear")
    assert sear.report("named.sear")["notes"] == []
    return read_chains(sear.folder / "named.sear")


def place(frame):
    """Without a line there is no place, but llvm-symbolizer names the file of the nearest symbol."""
    return frame.line and (os.path.normpath(frame.file), frame.line)


@pytest.mark.parametrize("compiler, flags, last_step", BUILDS, ids=[" ".join(build[:2]) for build in BUILDS])
def test_agrees_with_llvm_symbolizer(sear, compiler, flags, last_step):
    program = sear.folder / "program"
    if compiler == "rustc":
        need_rustc_flags(*flags.split())
        run(sear.folder, "rustc", "--edition=2021", *flags.split(), CORPUS / "shapes.rs", "-o", "program")
    else:
        link_flags = [flag for flag in flags.split() if flag.startswith(("-Wl", "-fuse-ld"))]
        compile_corpus(sear.folder, compiler, [flag for flag in flags.split() if flag not in link_flags], link_flags)
    ranges, starts = functions_of(program)
    addresses = choose_addresses(ranges)
    expected = ask_llvm(program, addresses)
    if last_step:
        last_step(sear.folder)
    found = ask_sear(sear, program, addresses)

    assert len(addresses) == len(expected) == len(found) > 1000
    assert "-O0" in flags or sum(len(chain) > 1 for chain in expected) > 300
    differences = [
        (hex(address), ours, theirs) for address, ours, theirs in zip(addresses, found, expected)
        if list(map(place, ours)) != list(map(place, theirs))
        or not all(a.symbol == b.symbol or any(rule(a, b, starts) for rule in ACCEPTED.values())
                   for a, b in zip(ours, theirs))]
    assert not differences, f"{len(differences)} of {len(addresses)} differ, such as {differences[0]}"
