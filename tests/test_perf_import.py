"""`sear import` on files that perf makes on the spot, against `perf script`."""

import random
import shutil
import struct
import subprocess
from collections import Counter

import pytest
import zstandard
from harness import need_root
from perf_files import MMAP2, SAMPLE, perf, record, script_stacks, split_pipe_form


@pytest.fixture
def thirds(build):
    return build("thirds.c", "-g", "-fno-omit-frame-pointer")


def from_main(stacks):
    """Tools spell the C library's functions in different ways, so only the program's own count."""
    kept = Counter()
    for stack, count in stacks.items():
        if "main" in stack and stack[-1] == "burn":
            kept[stack[stack.index("main"):]] += count
    assert kept
    return kept


def pipe_form(sear, program, flags=""):
    data = record(sear, f"{flags} -o -", program)
    (sear.folder / "perf.data").write_bytes(data)
    return split_pipe_form(data)


def imported(sear, data, *flags):
    (sear.folder / "no ending").write_bytes(data)
    sear.run("import", "no ending", *flags)
    return sear.report("profile.sear")


@pytest.mark.parametrize("flags", ["--call-graph dwarf", "--call-graph fp", "--call-graph dwarf -z",
                                   "--call-graph dwarf --buildid-mmap", "--call-graph dwarf -o -",
                                   "--call-graph fp -d --sample-cpu --sample-identifier -B"])
def test_stacks_equal_those_of_perf_script(sear, thirds, flags):
    piped = record(sear, flags, "sh", "-c", f"{thirds} & {thirds}; wait")
    if piped:
        (sear.folder / "perf.data").write_bytes(piped)
    sear.run("import", "perf.data")
    ours, theirs = sear.stacks(), script_stacks(sear)
    assert sum(ours.values()) == sum(theirs.values())
    assert from_main(ours) == from_main(theirs)
    report = sear.report()
    assert (report.whole_share() > 0.95) == ("dwarf" in flags)
    assert report.row("burn")["file"].endswith("work.h") and report["run"]["command"][0] == "sh"
    assert len(sear.report("--by", "thread", "--process", "thirds")["rows"]) == 2


def test_inline_frames_and_standard_input(sear, build):
    data = record(sear, "--call-graph dwarf -o -", build("inlined.c", "-g"))
    subprocess.run([sear.program, "import", "-"], input=data, check=True, **sear.options(encoding=None, errors=None))
    stacks = sear.stacks()
    assert max(stacks, key=stacks.get)[-4:] == ("main", "outer", "middle", "inner")


def test_several_events(sear, thirds):
    record(sear, "-e cpu-clock/period=1000000/u -e page-faults/period=1/u", thirds)
    events = Counter(line.split(b"/")[0].strip().decode() for line in perf(sear, "script", "-F", "event").splitlines())
    sear.run("import", "perf.data")
    report = sear.report()
    assert report["total"] == sum(events.values()) and report.says(f"{events['page-faults']} of page-faults")
    assert report.says("without callers")
    sear.run("import", "perf.data", "--metric", "page-faults/period=1/u")
    assert sear.report()["total"] == events["page-faults"]
    sear.run("import", "profile.sear.old", "--metric", "CPU-clock/period=1000000/u", "-o", "time.sear")
    assert sear.report("time.sear")["total"] == events["cpu-clock"] * 1000000
    assert "it has: samples, cpu-clock" in sear.error("import", "perf.data", "--metric", "cycles")


@pytest.mark.parametrize("kind", [81, 83])
def test_compressed_records_may_end_anywhere(sear, thirds, kind):
    header, records = pipe_form(sear, thirds, "-g")
    packed = zstandard.compress(b"".join(data for number, data in records if number < 64))
    result = header + b"".join(data for number, data in records if number >= 64)
    for start in range(0, len(packed), 99):
        body = packed[start:start + 99]
        if kind == 83:
            body = struct.pack("<Q", len(body)) + body + bytes(-len(body) % 8)
        result += struct.pack("<IHH", kind, 0, 8 + len(body)) + body
    assert not imported(sear, result).says("first part")
    assert from_main(sear.stacks()) == from_main(script_stacks(sear))


def test_repeated_and_late_mappings(sear, thirds):
    header, records = pipe_form(sear, thirds, "-g")
    mappings = b"".join(data for kind, data in records if kind == MMAP2)
    imported(sear, header + b"".join(data for kind, data in records if kind != MMAP2) + mappings * 2)
    assert from_main(sear.stacks()) == from_main(script_stacks(sear))


def test_a_file_cut_short_keeps_what_is_whole(sear, thirds):
    header, records = pipe_form(sear, thirds)
    kept = records[:len(records) * 2 // 3]
    report = imported(sear, header + b"".join(data for _, data in kept) + records[len(kept)][1][:5])
    assert report["total"] == sum(kind == SAMPLE for kind, _ in kept) and report.says("cut short")

    record(sear, "--call-graph dwarf", thirds)
    whole, total = (sear.folder / "perf.data").read_bytes(), sum(script_stacks(sear).values())
    report = imported(sear, whole[:len(whole) // 2])
    assert 0.4 * total < report["total"] < 0.6 * total and report.says("cut short") and report.share("main") > 0.9
    report = imported(sear, whole[:48] + bytes(8) + whole[56:])
    assert report["total"] == total and report.says("did not finish")
    (sear.folder / "stub").write_bytes(whole[:60])
    assert "ends before its list of events" in sear.error("import", "stub")


@pytest.mark.parametrize("flags", ["", "--no-buildid"])
def test_a_rebuilt_program_gives_addresses_until_the_old_one_is_found(sear, thirds, build, flags):
    program = sear.folder / "app"
    shutil.copy(thirds, program)
    record(sear, f"-g {flags}", program)
    expected = from_main(script_stacks(sear))
    program.unlink()
    shutil.copy(build("inlined.c", "-g"), program)
    sear.run("import", "perf.data")
    report = sear.report()
    assert report.says(f"{program} (it has changed since the recording)")
    assert all(row["name"].startswith("app+0x") for row in report["rows"] if row["module"] == "app")

    kept = sear.folder / "root" / program.relative_to("/")
    kept.parent.mkdir(parents=True)
    shutil.copy(thirds, kept)
    sear.run("import", "perf.data" if flags else "profile.sear", "--sysroot", "root", "-o", "named.sear")
    assert from_main(sear.stacks("named.sear")) == expected
    assert not sear.report("named.sear").says(str(program))


def test_kernel_frames(sear, shapes):
    need_root("sample the kernel")
    perf(sear, "record", "-q", "-N", "-g", "-e", "cpu-clock", "-o", "perf.data", "--", shapes, "system_calls", "100", as_root=True)
    text = perf(sear, "script", "-F", "ip,sym", as_root=True).decode()
    sear.run("import", "perf.data", as_root=True)
    assert sear.report().row("do_syscall_64")["total"] == text.count(" do_syscall_64\n") > 0


def test_damage_anywhere_is_survived(sear, thirds):
    record(sear, "--call-graph dwarf,256 -F 200", thirds)
    whole = (sear.folder / "perf.data").read_bytes()
    chance = random.Random(1)
    for _ in range(20):
        data = bytearray(whole)
        for _ in range(12):
            data[chance.randrange(8, chance.choice([500, len(data)]))] = chance.choice([0, 1, 127, 255])
        (sear.folder / "damaged").write_bytes(data)
        done = subprocess.run([sear.program, "total", "damaged"], capture_output=True, timeout=60, **sear.options())
        assert done.returncode in (0, 2), done.stderr


def test_mistakes(sear, thirds):
    record(sear, "", thirds)
    assert "is the file to import" in sear.error("import", "perf.data", "-o", "./perf.data")
    assert "cannot look in absent" in sear.error("import", "perf.data", "--sysroot", "absent")
    assert "no file to import" in sear.error("import")
    (sear.folder / "swapped").write_bytes(b"2ELIFREP" + bytes(200))
    assert "big-endian" in sear.error("import", "swapped")
    assert not (sear.folder / "profile.sear").exists()
