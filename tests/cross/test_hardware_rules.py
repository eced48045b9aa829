"""The translator's ports against binutils, against the native run, and against what real CPUs demand and QEMU forgives."""

import functools
import random
import re
import shutil
import struct
import subprocess

import pytest
from guest import Job, on_each_target, run_jobs
from harness import PROGRAMS, ROOT, need, tool
from targets import cross_build, cross_compile

ARCH = ROOT / "runtime" / "translator" / "arch"
SOURCES = PROGRAMS / "translated"
INCLUDE = f"-I{ROOT / 'runtime'}"
COUNT = "sear count --engine translator -o /tmp/count.sear"
SIMULATE = "sear count --engine translator --cache-sim -o count.sear"
# For each: the shifts of the fields that name registers, and the name of register 18.
FIELDS = {"aarch64": ([0, 5, 16, 10], r"\b[xw]18\b"), "riscv64": ([7, 15, 20], r"\bx18\b")}


def disassemble(target, code, folder):
    """The text of each instruction by its offset, or None for one that binutils does not know."""
    need(f"{target}-linux-gnu-objdump")
    (folder / "code.bin").write_bytes(code)
    # Only an object file's attributes make it know RISC-V's extensions.
    extensions = ["-march=rv64gcv_zba_zbb_zbc_zbs_zfh_zicbom_zicboz_zbkb_zkn_zks"] if target == "riscv64" else []
    (folder / "code.s").write_text(f'.text\nnop\n.balign 4\n.incbin "{folder / "code.bin"}"\n')
    tool(f"{target}-linux-gnu-as", *extensions, "-o", folder / "code.o", folder / "code.s")
    tool(f"{target}-linux-gnu-strip", folder / "code.o")
    options = "no-aliases,numeric" if target == "riscv64" else "no-aliases"
    listing = subprocess.run([f"{target}-linux-gnu-objdump", "-dz", "-M", options, "--no-show-raw-insn", folder / "code.o"],
                             capture_output=True, text=True, check=True).stdout
    lines = re.findall(r"^ *([0-9a-f]+):\t([^\n]*?) *(?://.*|# .*)?$", listing, re.MULTILINE)
    return {int(offset, 16) - 4: None if text.startswith(".") else text.replace("\t", " ").strip() for offset, text in lines}


def pack(words):
    return struct.pack(f"<{len(words)}I", *words)


def ask_translator(target, words, folder):
    tool("gcc", "-O1", INCLUDE, SOURCES / "name_operands.c", ARCH / target / "operands.c", "-o", folder / "name_operands")
    answers = subprocess.run([folder / "name_operands"], input=pack(words), capture_output=True, check=True).stdout
    return list(struct.iter_unpack("<II", answers))


def random_word(target, draw):
    word = draw.getrandbits(32)
    if target == "riscv64":
        sparse = word & (draw.getrandbits(7) << 25 | 0x1ffffff)
        return draw.choice([word, sparse]) & ~0x1c | draw.randrange(7) << 2 | 3
    # Few of SVE's instructions name a general register, and those have these first bytes.
    return draw.choice([word, word & 0xffffff | draw.choice([0x04, 0x05, 0x25, 0x0e, 0x1e, 0x9e]) << 24])


@on_each_target
def test_the_fields_that_hold_registers_are_those_that_binutils_finds(target, tmp_path):
    shifts, name = FIELDS[target]
    draw, cases = random.Random(1), []
    while len(cases) < 150000:
        word = random_word(target, draw)
        if all(word >> shift & 30 != 18 for shift in shifts):
            cases += [(field, word & ~(31 << shift) | 18 << shift, word & ~(31 << shift) | 20 << shift)
                      for field, shift in enumerate(shifts)]
    texts = disassemble(target, pack([word for _, *both in cases for word in both]), tmp_path)
    answers = ask_translator(target, [word for _, word, _ in cases], tmp_path)
    wrong, named = [], 0
    for index, ((field, word, _), (fields, _)) in enumerate(zip(cases, answers)):
        text, other = texts[8 * index], texts[8 * index + 4]
        if text and other and text != other and fields != 0xff:
            named += bool(re.search(name, text))
            if bool(re.search(name, text)) != bool(fields >> field & 1):
                wrong.append(f"{word:08x} {text}, field {field}")
    assert wrong[:20] == [] and named > 5000


def without_compression(text):
    """What the manual says that each compressed instruction stands for, in objdump's words."""
    for pattern, replacement in [
            (r"c\.(f?[ls][wd])(sp)? ", r"\1 "), (r"c\.addi4spn ", "addi "), (r"c\.addi16sp x2,", "addi x2,x2,"),
            (r"c\.li (\w+),", r"addi \1,x0,"), (r"c\.lui ", "lui "), (r"c\.mv (\w+),", r"add \1,x0,"), (r"c\.j ", "jal x0,"),
            (r"c\.jr (\w+)", r"jalr x0,0(\1)"), (r"c\.jalr (\w+)", r"jalr x1,0(\1)"), (r"c\.b(eq|ne)z (\w+),", r"b\1 \2,x0,"),
            (r"c\.ebreak", "ebreak"), (r"c\.(s[lr][la]i)64 (\w+)", r"\1 \2,\2,0x0"), (r"c\.(\w+) (\w+),", r"\1 \2,\2,")]:
        text, count = re.subn(pattern, replacement, text)
        if count:
            return text


@pytest.mark.xdist_group("riscv64")
def test_each_compressed_instruction_is_expanded_as_binutils_reads_it(tmp_path):
    halves = [half for half in range(1, 1 << 16) if half & 3 != 3]
    expanded = [word for _, word in ask_translator("riscv64", halves, tmp_path)]
    short = disassemble("riscv64", pack([half | 1 << 16 for half in halves]), tmp_path)
    long = disassemble("riscv64", pack([word or 3 for word in expanded]), tmp_path)
    # binutils accepts c.addi16sp with 0, which the manual reserves.
    wrong = [(short[4 * index], long[4 * index]) for index, (half, word) in enumerate(zip(halves, expanded))
             if half != 0x6101 and (short[4 * index] and without_compression(short[4 * index])) != (word and long[4 * index] or None)]
    assert wrong[:20] == []


def wrapped_translator(target, folder, source, *names):
    folder.mkdir(exist_ok=True)
    built = cross_build(target) / "runtime" / "translator"
    objects = [built / name for name in re.findall(r"CMakeFiles\S*\.o\b", (built / "CMakeFiles" / "sear-translator.dir" / "link.txt").read_text())]
    wrapped = [f"-Wl,--wrap={name}" for name in names]
    own = ["-mgeneral-regs-only", "-ffixed-x18"] if target == "aarch64" else []
    return cross_compile(target, SOURCES / source, folder / "sear-translator", *objects, "-lgcc", *wrapped, *own, "-static", "-fPIE",
                         "-no-pie", "-nostdlib", "-fno-stack-protector", "-Wl,--no-relax,-z,noexecstack,-Ttext-segment=0x2100000000",
                         INCLUDE, f"-I{ARCH / target}")


def strict_translator(target, folder):
    return wrapped_translator(target, folder, "strict_cpu.c", "dispatch", "asm_begin_flush", "asm_end_flush", "arch_emit_step",
                              "abi_discard_prefetched_code", "indirect_add_target", "arch_set_pad")


@pytest.fixture(scope="module")
def runs(shared_folder):
    """The machines have the largest pages, the smallest address space, and vectors too long for the usual signal frame."""
    @functools.cache
    def run(target):
        folder = shared_folder / f"strict-{target}"
        folder.mkdir(exist_ok=True)
        programs = {
            "any_instruction": (SOURCES / "any_instruction.c", ARCH / target / "operands.c", INCLUDE, "-Wl,-z,now"),
            "own_cache": (SOURCES / "own_cache.c", INCLUDE, "-static"),
            "unlimited_stack": (SOURCES / "unlimited_stack.c", "-static"),
            "waiting_threads": (SOURCES / "waiting_threads.c", INCLUDE, "-static")}
        jobs = {
            "native": Job("any_instruction 1 4000"),
            "counted": Job(f"{COUNT} any_instruction 1 4000"),
            "handed_back": Job(f"{COUNT} waiting_threads 1"),
            "unlimited": Job(f"unlimited_stack {COUNT} waiting_threads 20"),
            "strict": Job(f"./{COUNT} own_cache", files=(strict_translator(target, folder),
                                                         folder / shutil.copy(cross_build(target) / "sear", folder)))}
        if target == "aarch64":
            programs["tagged_pointers"] = (SOURCES / "tagged_pointers.c", "-static")
            jobs |= {"native_tags": Job("tagged_pointers"), "counted_tags": Job(f"{COUNT} tagged_pointers")}
            programs["copies"] = (SOURCES / "copies_aarch64.S", "-nostdlib", "-static")
            skipping = wrapped_translator(target, folder / "skipping", "skipped_copies.c", "arch_emit_copy")
            jobs |= {name: Job(f"./{SIMULATE} copies {words}", files=(skipping, folder / "sear"))
                     for name, words in [("copies", ""), ("unknown", "tag")]}
        else:
            jobs["crowded"] = Job(f"{COUNT} waiting_threads 290")
        options = {"aarch64": {"kernel": "16k", "vector_bits": 1024}, "riscv64": {"kernel": "sv39", "vector_bits": 256}}
        return run_jobs(target, shared_folder, programs, jobs, **options[target])

    return run


@on_each_target
def test_random_instructions_leave_the_registers_and_memory_as_natively(runs, target):
    native, counted = (runs(target)[name] for name in ["native", "counted"])
    assert (native.status, counted.status) == (0, 0), counted.text("stderr")
    assert len({line.split()[2] for line in native.text("stdout").splitlines()}) == 4000
    assert counted.text("stdout").splitlines() == native.text("stdout").splitlines()


@on_each_target
def test_code_is_flushed_before_it_runs_and_only_jumps_are_patched(runs, target):
    strict = runs(target)["strict"]
    assert strict.status == 0, strict.text("stderr")
    assert "Live code was patched." in strict.text("stderr") and "A step was taken." in strict.text("stderr")


@on_each_target
def test_no_exclusive_store_can_fail_for_ever(runs, target, tmp_path):
    """RISC-V promises progress to at most 16 base instructions, and Arm to 128 bytes, with no other access or taken branch."""
    texts = list(disassemble(target, (runs(target)["strict"].folder / "stdout").read_bytes(), tmp_path).values())
    stores = [index for index, text in enumerate(texts) if re.match(r"stl?x[rp]|sc\.", text or "")]
    assert len(stores) >= 3
    for store in stores:
        load = max(index for index in range(store) if re.match(r"lda?x[rp]|lr\.", texts[index] or ""))
        assert store + 2 - load <= 16 and all(re.match(r"(eor|orr|cbnz|xor|bne) ", text) for text in texts[load + 1:store])
        assert len({re.search(r"[\[(]\w+", texts[index])[0] for index in [load, store]}) == 1
        assert re.match(r"(cbnz|bne) ", texts[store + 1])


@on_each_target
def test_a_handler_finds_its_thread_when_the_process_was_handed_back_during_a_call(runs, target):
    run = runs(target)["handed_back"]
    assert run.text("stdout") == "1 signals, the last for thread 7\n" and "ran on uncounted" in run.text("stderr")


@pytest.mark.xdist_group("riscv64")
def test_more_threads_than_the_address_space_has_slots_for_run_on_natively(runs):
    run = runs("riscv64")["crowded"]
    assert run.text("stdout") == "290 signals, the last for thread 7\n" and "at once" in run.text("stderr")


@on_each_target
def test_slots_keep_clear_of_the_kernels_mappings_when_the_stack_has_no_limit(runs, target):
    run = runs(target)["unlimited"]
    assert run.text("stdout") == "20 signals, the last for thread 7\n" and "21 threads" in run.text("stderr")


@pytest.mark.xdist_group("aarch64")
def test_the_top_byte_of_a_pointer_is_ignored_as_natively(runs):
    for name in ["native_tags", "counted_tags"]:
        assert runs("aarch64")[name].text("stdout") == "1 1\n2 2\n2\nfault with tag 5a\n"


@pytest.mark.xdist_group("aarch64")
def test_a_copy_or_fill_accesses_each_of_its_lines(sear, runs):
    """QEMU 7.2 lacks these instructions, so the translator is made to simulate them without running them."""
    outcome = runs("aarch64")["copies"]
    assert outcome.status == 0, outcome.text("stderr")
    shutil.copy(outcome.folder / "count.sear", sear.folder)
    report = sear.report("count.sear")
    expected = {"copy": [17, 16, 17, 16], "fill": [0, 3, 0, 3], "nothing": [0, 0, 0, 0], "move": [2, 2, 0, 0]}
    assert {name: [report.row(name)[event] for event in ["Dr", "Dw", "D1mr", "D1mw"]] for name in expected} == expected


@pytest.mark.xdist_group("aarch64")
def test_an_access_that_is_not_simulated_makes_the_count_incomplete(runs):
    outcome = runs("aarch64")["unknown"]
    assert outcome.status == 125 and "an instruction that the simulation does not know" in outcome.text("stderr")
