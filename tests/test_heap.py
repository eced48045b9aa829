"""Whose blocks they are, which are temporary or lost, and any allocator: against known answers, heaptrack and LeakSanitizer."""

import csv
import os
import platform
import re
import shutil
import subprocess

import pytest
from format_reader import read_packed_heap, read_packed_stacks, read_rows
from harness import ROOT, need, tool
from traced import instrumented, memory

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="allocators are patched only on x86-64")
# For each function of sites.cpp: its blocks, its bytes, and its temporary blocks.
SITES = {"vectors": (100, 400000, 100), "singles": (20000, 80000, 20000), "crossed": (14, 280, 0), "grown": (14, 35700, 14),
         "arrays": (7, 490, 7), "aligned": (14, 2240, 7), "copied": (7, 91, 7)}
LIBRARIES = {"jemalloc": "jemalloc", "mimalloc": "mimalloc", "tcmalloc": "tcmalloc_minimal"}
# Debian has no archive of mimalloc.
LINKINGS = [(name, "shared") for name in LIBRARIES] + [("jemalloc", "linked in"), ("tcmalloc", "linked in")]


def linking(allocator, how):
    name = LIBRARIES[allocator]
    if how == "shared":
        return ("-Wl,--no-as-needed", f"-l{name}")
    archive = "jemalloc_pic" if name == "jemalloc" else name
    return ("-Wl,--whole-archive", f"-l:lib{archive}.a", "-Wl,--no-whole-archive", "-Wl,--no-as-needed", "-lm", "-lstdc++")


def sites(build, *flags):
    return build("traced/sites.cpp", "-g", "-fno-builtin", *flags, compiler="g++")


def by_site(sear, names, *words):
    found = {}
    for row in memory(sear, *words)["rows"]:
        name = row["stack"][0]["name"]
        if name in names:
            amounts = (row["allocated_blocks"], row["allocated_bytes"], row["temporary_blocks"])
            found[name] = tuple(map(sum, zip(found.get(name, (0, 0, 0)), amounts)))
    return found


def query(sear, text, *words):
    return list(csv.reader(sear.run("query", "profile.sear", text, "-f", "csv", *words).stdout.splitlines()))[1:]


def test_a_block_belongs_to_the_programs_own_code(sear, build):
    sear.run("trace", "--allocs", sites(build))
    assert by_site(sear, SITES) == SITES
    rows = memory(sear, "--show", "allocated", "--by", "line")["rows"]
    assert [(row["name"], row["self"], row["bytes"], row["blocks"], row["typical_size"]) for row in rows[:2]] == [
        ("vectors", 400000, 400000, 100, 4000), ("singles", 80000, 80000, 20000, 4)]
    assert "std::vector<int> numbers" in open(rows[0]["file"]).readlines()[rows[0]["line"] - 1]
    first = memory(sear, "--show", "allocated", "--by", "function", "--sort", "blocks")["rows"][0]
    assert (first["name"], first["self"], first["bytes"]) == ("singles", 20000, 80000)
    main = memory(sear, "--show", "allocated", "--tree").row("main")
    assert (main["total_blocks"], main["total_bytes"]) == tuple(sum(site[i] for site in SITES.values()) for i in (0, 1))
    assert memory(sear, "--show", "allocated", "--by", "function", "--show-wrappers")["rows"][0]["name"].startswith("operator new")
    assert re.search(r"Blocks +Size +Lifetime +Function.*\n.* 100 +3.91 KiB .*vectors", sear.run("memory", "--show", "allocated", "--by", "line").stdout)
    assert sear.run("memory", "--show", "temporary", "-f", "folded").stdout.count("main;singles 20000\n") == 1
    temporaries = "select name, count(*) from allocations where is_temporary group by 1 order by 2 desc limit 2"
    assert query(sear, temporaries) == [["singles", "20000"], ["vectors", "100"]]
    assert query(sear, temporaries, "--show-wrappers")[0][0].startswith("operator new")


def test_stacks_that_print_alike_are_one_row(sear, build):
    sear.run("trace", "--allocs", sites(build))
    # Both calls in crossed() stand on one line.
    [row] = [row for row in memory(sear)["rows"] if row["stack"][0]["name"] == "crossed"]
    assert row["allocated_blocks"] == 14
    sear.run("trace", "--allocs", build("traced/reused_frames.c", "-g", "-fno-builtin"))
    text = sear.run("memory", "--show", "temporary", "--depth", "1").stdout
    assert text.count("walk") == 1 and "30,000 blocks  typically" in text


def test_each_stack_is_right_though_only_its_new_frames_are_unwound(sear, build):
    sear.run("trace", "--allocs", build("traced/reused_frames.c", "-g", "-fno-builtin"))
    rows = memory(sear, "--focus", "^walk$")["rows"]
    assert len(rows) == 255 and sum(row["allocated_blocks"] for row in rows) == 30000
    for row in rows:
        names = [frame["name"] for frame in reversed(row["stack"])]
        size = int("1" + "".join({"zero": "0", "one": "1"}.get(name, "") for name in names), 2)
        assert (row["allocated_bytes"], row["typical_size"], names[0]) == (size * row["allocated_blocks"], size, "_start")


def test_lifetimes_and_addresses(sear, build):
    def lifetime(name):
        row = memory(sear, "--by", "function", "--show", "allocated").row(name)
        return row["typical_lifetime_ns"], row["lifetime_is_bound"]

    addresses = "select count(address) from allocations where name = 'singles'"
    sear.run("trace", "--allocs", sites(build))
    assert lifetime("singles") == (100000, 1) and 0 < lifetime("vectors")[0] < 100000
    assert query(sear, addresses) == [["0"]]
    sear.run("trace", "--allocs", "--addresses", sites(build))
    assert 0 < lifetime("singles")[0] < 100000 and query(sear, addresses) == [["40000"]]
    assert "needs --allocs" in sear.error("trace", "--addresses", "true", status=125)


def lost_by_site(sear):
    return {row["name"]: (row["blocks"], row["bytes"]) for row in memory(sear, "--show", "lost", "--by", "function")["rows"] if row["self"]}


def test_lost_blocks(sear, build):
    program = build("traced/reach.c", "-g", "-fno-builtin")
    sear.run("trace", "--allocs", program)
    assert lost_by_site(sear) == {"lose_cycle": (2, 90), "lose_last": (1, 2008)}
    report = memory(sear, "--show", "leaked")
    assert report["leaked_blocks"] >= 3010 and (report["lost_blocks"], report["unchecked_blocks"]) == (3, 0)
    assert "90 B in 2 blocks, 90 B lost" in sear.run("memory", "--show", "leaked", "--top", "0").stdout
    assert query(sear, "select sum(size) from allocations where is_lost") == [["2098"]]


def test_what_is_not_searched_is_not_called_lost(sear, build):
    program = build("traced/reach.c", "-g", "-fno-builtin")
    sear.run("trace", "--allocs", program, "forks")
    report = memory(sear)
    assert (report["lost_bytes"], report["unchecked_bytes"]) == (2098, 555)
    sear.run("trace", "--allocs", program, "abrupt")
    assert memory(sear)["lost_bytes"] is None and "Lost     not known" in sear.run("memory").stdout
    assert "exit()" in sear.error("memory", "--show", "lost")


def test_the_search_leaves_untouched_pages_alone(sear, build):
    assert sear.run("trace", "--allocs", "--mmap", build("traced/sparse.c", "-g", "-fno-builtin")).stdout == "1\n"
    assert memory(sear)["lost_blocks"] == 0


@x86_64_only
def test_what_a_block_points_to_is_not_lost_during_its_realloc(sear, build):
    sear.run("trace", "--allocs", build("traced/moving.c", "-g", "-fno-builtin"))
    report = memory(sear)
    assert (report["lost_blocks"], report["unchecked_blocks"]) == (0, 0)


def leak_sanitizer(sear, *command):
    """Bytes and blocks. It reports to a file, since some programs close their standard error."""
    library = tool("gcc", "-print-file-name=liblsan.so").strip()
    options = sear.options(env={"LD_PRELOAD": library, "LSAN_OPTIONS": f"log_path={sear.folder}/leaks"})
    subprocess.run(command, capture_output=True, **options)
    report = "".join(path.read_text() for path in sear.folder.glob("leaks.*"))
    if "LeakSanitizer has encountered a fatal error" in report:
        pytest.skip("LeakSanitizer may not use ptrace here")
    return tuple(map(int, re.search(r"(\d+) byte\(s\) leaked in (\d+) allocation", report).groups()))


@pytest.mark.once
@pytest.mark.parametrize("command", [["reach"], ["sort", "/etc/passwd"]], ids=lambda words: words[0])
def test_lost_blocks_equal_leak_sanitizers(sear, build, command):
    if command == ["reach"]:
        command = [build("traced/reach.c", "-g", "-fno-builtin")]
    expected = leak_sanitizer(sear, *command)
    sear.run("trace", "--allocs", *command)
    report = memory(sear)
    assert (report["lost_bytes"], report["lost_blocks"]) == expected


def heaptrack(sear, *command):
    """Blocks, bytes and temporary blocks."""
    need("heaptrack")
    done = subprocess.run(["heaptrack", "-o", "theirs", *command], check=True, capture_output=True, **sear.options())
    [path] = sear.folder.glob("theirs.*")
    tool("heaptrack_print", "--print-histogram", sear.folder / "sizes", path)
    sizes = [tuple(map(int, line.split())) for line in (sear.folder / "sizes").read_text().splitlines()]
    # This figure compares addresses. That of heaptrack_print takes any block of the same size and stack for the last one.
    temporary = int(re.search(r"temporary allocations:\s+(\d+)", done.stderr)[1])
    return sum(count for _, count in sizes), sum(size * count for size, count in sizes), temporary


@pytest.mark.once
@pytest.mark.parametrize("name", ["sites", "sed"])
def test_totals_equal_heaptracks(sear, build, name):
    command = [sites(build)] if name == "sites" else ["sed", "-E", "s/([a-z]+):x/\\1/", "/etc/passwd"]
    theirs = heaptrack(sear, *command)
    # heaptrack brings libstdc++ with it, which allocates a block when it starts.
    sear.run("trace", "--allocs", *command, env={"LD_PRELOAD": "libstdc++.so.6"})
    report = memory(sear)
    assert (report["allocated_blocks"], report["allocated_bytes"], report["temporary_blocks"]) == theirs


@x86_64_only
@pytest.mark.parametrize("allocator, how", LINKINGS)
def test_each_allocator_gives_the_same_sites(sear, build, allocator, how):
    # mimalloc's own `operator new` aborts instead of throwing.
    words = [] if allocator == "mimalloc" else ["refuses"]
    done = sear.run("trace", "--allocs", sites(build, *linking(allocator, how)), *words)
    assert done.stdout == "refused\n" * len(words)
    assert by_site(sear, SITES) == SITES and not memory(sear).says("allocator")


@x86_64_only
@pytest.mark.parametrize("allocator, how", LINKINGS)
def test_an_allocators_own_entry_points(sear, build, allocator, how):
    sear.run("trace", "--allocs", "--mmap", build("traced/entry_points.c", "-g", f"-D{allocator.upper()}", *linking(allocator, how)))
    report = memory(sear, "--focus", "^main$")
    assert [report[key] for key in ["allocated_blocks", "allocated_bytes", "leaked_bytes", "lost_bytes"]] == [3, 6000, 3000, 0]


@x86_64_only
@pytest.mark.parametrize("engine", [(), ("--engine", "translator")], ids=["patched", "translated"])
def test_mimallocs_rarer_entry_points(sear, build, engine):
    done = sear.run("trace", "--allocs", *engine, build("traced/mimalloc_entry_points.c", "-g", *linking("mimalloc", "shared")), env={"WORD": "four"})
    expected = {name: (1, int(size), 1) for name, size in map(str.split, done.stdout.splitlines())}
    assert len(expected) == 13 and by_site(sear, expected) == expected


@x86_64_only
@pytest.mark.parametrize("allocator", ["glibc", "jemalloc", "tcmalloc"])
def test_a_static_program_gives_the_same_sites(sear, build, allocator):
    flags = () if allocator == "glibc" else (*linking(allocator, "linked in"), "-Wl,--allow-multiple-definition")
    assert sear.run("trace", "--allocs", sites(build, "-static", *flags), "refuses").stdout == "refused\n"
    assert by_site(sear, SITES) == SITES and sear.report()["run"]["engine"] == "translator"
    assert memory(sear)["rows"][0]["stack"][-1]["name"] == "_start"


@x86_64_only
def test_a_static_c_library_and_unwinder_own_no_blocks(sear, build):
    sear.run("trace", "--allocs", build("traced/library_blocks.cpp", "-g", "-static", compiler="g++"))
    owners = {row["stack"][0]["name"] for row in memory(sear, "--focus", "^main$")["rows"]}
    assert owners == {"main"}


@x86_64_only
def test_the_translator_traces_calls_and_allocations_together(sear, build):
    sear.run("trace", "--allocs", "--engine", "translator", sites(build, *linking("mimalloc", "shared")))
    assert by_site(sear, SITES) == SITES and sear.report().row("singles")["calls"] == 20000
    stages = memory(sear, "--milestone", "vectors")["stages"]
    assert [stage["allocated_bytes"] for stage in stages[1:-1]] == [4000] * 99


@x86_64_only
@pytest.mark.parametrize("compiler, flags", [("gcc", ("-static",)), ("gcc", ("-static-pie", "-fPIE")), ("musl-gcc", ("-static",))], ids=["static", "static-pie", "musl"])
def test_lost_blocks_and_mappings_under_the_translator(sear, build, compiler, flags):
    sear.run("trace", "--allocs", build("traced/reach.c", "-g", "-fno-builtin", "-DALONE", "-DJOINS", *flags, compiler=compiler))
    assert lost_by_site(sear) == {"lose_cycle": (2, 90), "lose_last": (1, 2008)}
    # What the C library keeps of the joined thread belongs to the thread's maker.
    assert {row["stack"][0]["name"] for row in memory(sear, "--focus", "^main$")["rows"]} <= {"main", "keep_chain", "keep_oddly", "keep_on_stack", "lose_cycle", "lose_last"}
    sear.run("trace", "--allocs", "--mmap", build("traced/mappings.c", "-g", "-fno-builtin", *flags, compiler=compiler))
    report = memory(sear, "--focus", "^main$")
    assert (report["leaked_bytes"], report["lost_bytes"]) == (47 * 4096 + 5, 0)


@x86_64_only
def test_threads_and_processes_under_the_translator(sear, build):
    program = build("traced/heap.c", "-g", "-fno-builtin", "-static")
    sear.run("trace", "--allocs", program, "trades")
    report = memory(sear, "--focus", "^trade$")
    assert (report["allocated_blocks"], report["leaked_blocks"]) == (160000, 0)
    sear.run("trace", "--allocs", program, "forks")
    report = memory(sear, "--focus", "^forks$")
    assert report["leaked_bytes"] == 1020 and {row["stack"][-1]["name"] for row in report["rows"]} == {"_start"}
    sear.run("trace", "--allocs", build("traced/reach.c", "-g", "-fno-builtin", "-static"))
    assert memory(sear)["lost_blocks"] is None
    sear.run("trace", "--allocs", build("traced/heap.c", "-static", "-s"))
    assert "stripped" in sear.error("memory")
    sear.run("trace", "--allocs", "--engine", "translator", build("traced/mappings.c", compiler="musl-gcc"))
    assert "musl's shared library" in sear.error("memory")


@x86_64_only
def test_patched_entry_points_keep_their_meaning(sear, build):
    sear.run("trace", "--allocs", build("traced/own_malloc.c", "-g"))
    report = memory(sear)
    assert (report["allocated_bytes"], report["leaked_bytes"], report["notes"]) == (600, 400, [])


@x86_64_only
@pytest.mark.parametrize("way", ["LOOPS", "COLD_PART", "NEIGHBOUR"])
def test_an_entry_point_is_not_patched_if_code_leads_into_its_first_bytes(sear, build, way):
    sear.run("trace", "--allocs", build("traced/own_malloc.c", "-g", f"-D{way}"))
    assert memory(sear).says("(mi_new) that sear cannot follow")


@x86_64_only
def test_writable_code_is_not_patched(sear, build):
    sear.run("trace", "--allocs", build("traced/own_malloc.c", "-g", "-DWRITABLE"))
    assert "that sear cannot follow" in sear.error("memory")


@pytest.mark.parametrize("flags", [("-O",), pytest.param(("--cfg", "pool"), marks=x86_64_only)], ids=["default", "pool"])
def test_rusts_global_allocator(sear, build, flags):
    sear.run("trace", "--allocs", build("traced/boxes.rs", "-g", *flags, compiler="rustc"))
    expected = {"boxes::lists": (100, 44000, 100), "boxes::boxes": (50, 2400, 50)}
    assert by_site(sear, expected) == expected


def test_mappings_and_the_resident_size(sear, build):
    page = os.sysconf("SC_PAGESIZE")
    program = build("traced/mappings.c", "-g", "-fno-builtin")
    assert re.search(r"peak\s+5\s+B;\s+peak\s+resident\s+size\s+4\d.\d+\s+MiB", sear.run("trace", "--allocs", program).stderr)
    report = memory(sear)
    assert (report["peak_bytes"], report["lost_bytes"]) == (5, 5) and 40 << 20 < report["peak_resident_bytes"] < 50 << 20
    sear.run("trace", "--allocs", "--mmap", program)
    report = memory(sear)
    assert [report[key] for key in ["peak_bytes", "leaked_bytes", "leaked_blocks", "lost_bytes"]] == [48 * page, 47 * page + 5, 4, 0]


@x86_64_only
@pytest.mark.parametrize("how", ["shared", "linked in"])
def test_mappings_through_tcmallocs_own_mmap(sear, build, how):
    program = build("traced/mappings.c", "-g", "-fno-builtin", *linking("tcmalloc", how))
    sear.run("trace", "--allocs", "--mmap", program)
    report = memory(sear, "--focus", "^main$")
    assert [report[key] for key in ["peak_bytes", "leaked_bytes", "leaked_blocks", "lost_bytes"]] == [48 * 4096, 47 * 4096 + 5, 4, 0]
    sear.run("trace", "--allocs", program)
    assert memory(sear, "--focus", "^main$")["allocated_bytes"] == 5


def test_a_typical_size_says_which_blocks_it_describes(sear, build):
    sear.run("trace", "--allocs", build("traced/heap.c", "-g", "-fno-builtin"), "requests")
    assert "50 B in 1 block  typically 50 B" in sear.run("memory", "--show", "leaked").stdout
    caller = memory(sear, "--show", "temporary", "--by", "function").row("request")
    assert (caller["blocks"], caller["typical_size"]) == (0, None)


def test_the_medians_are_those_of_the_blocks_shown(sear, build):
    def medians(shown):
        row = memory(sear, "--show", shown, "--by", "function").row("get")
        return row["typical_size"], row["typical_lifetime_ns"]

    sear.run("trace", "--allocs", build("traced/fates.c", "-g", "-fno-builtin"))
    (temporary, short), (leaked, middle), (usual, long) = map(medians, ["temporary", "leaked", "allocated"])
    assert (temporary, leaked, usual) == (10, 3000, 200) and short < middle and short < long
    assert "of 13 allocated, typically 200 B" in sear.run("memory", "--depth", "1").stdout
    lines = sear.run("memory", "--depth", "1", env={"COLUMNS": "64"}).stdout.splitlines()
    assert any(line.startswith("         of 13 allocated") for line in lines)


def test_older_recordings_withhold_what_they_lack(sear):
    path = shutil.copy(ROOT / "tests" / "fixtures" / "trace-v1.sear", sear.folder)
    report = memory(sear, path)
    assert report["allocated_blocks"] and report["temporary_blocks"] is None
    assert "record it again" in sear.error("memory", path, "--show", "temporary")


@pytest.mark.parametrize("name", ["heap-v1.sear", "heap-v2.sear"])
def test_a_recording_with_temporary_and_lost_blocks_opens_whole(sear, name):
    """Each is of sh -c 'sites; reach forks', with --mmap."""
    path = shutil.copy(ROOT / "tests" / "fixtures" / name, sear.folder)
    assert by_site(sear, SITES, path) == SITES
    report = memory(sear, path, "--process", "reach")
    assert (report["lost_bytes"], report["unchecked_bytes"], report["damage"]) == (2098, 555, None)


def check_rows_of_shuffled(rows, count):
    table, expected = {}, []
    for size in range(1, count + 1):
        place = size * size // 7 % 211
        expected += [(table[place], 3 if table[place] == size - 1 else 1)] if place in table else []
        expected.append((size, 0))
        table[place] = size
    found = [(row["size"], row["event"]) for row in rows]
    assert found[:len(expected)] == expected and sorted(found[len(expected):]) == [(size, 4) for size in sorted(table.values())]
    born = {row["size"]: row for row in rows if row["event"] == 0}
    for row in rows:
        assert {**row, "time_ns": row["time_ns"] - row["age_ns"], "event": 0, "age_ns": 0} == born[row["size"]]


def plain_copy(sear, path):
    sear.run("import", path, "-o", "plain.sear")
    return sear.folder / "plain.sear"


@pytest.mark.parametrize("flags", [(), ("--addresses",)], ids=["plain", "addresses"])
def test_each_release_is_of_its_own_block(sear, build, flags):
    sear.run("trace", "--allocs", *flags, build("traced/shuffled.c", "-fno-builtin"), "12000")
    rows = read_packed_heap(sear.folder / "profile.sear")
    check_rows_of_shuffled(rows, 12000)
    assert {bool(row["address"]) for row in rows} == {bool(flags)}
    assert read_rows(plain_copy(sear, "profile.sear"), "ALOC") == rows


def test_the_packed_chunks_are_as_documented(sear):
    path = sear.folder / "packed.sear"
    shutil.copy(ROOT / "tests" / "fixtures" / "heap-v2.sear", path)
    plain = plain_copy(sear, path)
    assert read_packed_stacks(path) == read_rows(plain, "STAK") != []
    assert read_packed_heap(path) == read_rows(plain, "ALOC") != []


def test_allocations_of_version_1_keep_every_row(sear):
    """It is of `shuffled 800`."""
    path = sear.folder / "old.sear"
    shutil.copy(ROOT / "tests" / "recordings" / "version-1" / "heap.sear", path)
    rows = read_rows(plain_copy(sear, path), "ALOC")
    check_rows_of_shuffled(rows, 800)
    assert rows == read_rows(path, "ALOC")
    report = memory(sear, path)
    assert (report["allocated_blocks"], report["allocated_bytes"], report["damage"]) == (800, 800 * 801 // 2, None)


def test_only_a_trace_of_the_heap_needs_version_2(sear, build):
    for flags, version in [((), 1), (("--allocs",), 2)]:
        sear.run("trace", *flags, instrumented(build, "calls.c", "gcc"))
        assert (sear.folder / "profile.sear").read_bytes()[8:12] == version.to_bytes(4, "little")
