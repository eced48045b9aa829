"""What sear makes of instructions of AArch64 and RISC-V, against what follows from LLVM's text for them.

DECODED_WORDS=20 tries twenty times as many.
"""

import collections
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, need

ROUNDS = int(os.environ.get("DECODED_WORDS", 1))
Seen = collections.namedtuple("Seen", """size flow target loaded stored operations counted_as vector_bits is_fused width is_unseen
    lanes lane_width mask spread base index shift extension index_width offset in_vectors step step_register
    read_high read written_high written""")
NEXT, CALL, BRANCH, JUMP, INDIRECT_JUMP, END = range(6)
INTEGER, SINGLE, DOUBLE = 4, 6, 8
WHOLE, CONTIGUOUS, STRIDED, INDEXED = range(2, 6)
SVE_LANES, RVV_ELEMENTS, RVV_MASK_BYTES, RVV_REGISTER_BYTES = range(1, 5)
NONE = 32


def decoded(target, features, words):
    """For each valid word: its mnemonic, its operands, and what sear sees."""
    need("llvm-mc-19")
    dumper = Path(os.environ.get("SEAR", ROOT / "build" / "sear")).parent / "tests" / "describe_words"
    if not dumper.exists():
        pytest.skip("this build has no tests")
    lines = "".join("[0x%x 0x%x 0x%x 0x%x]\n" % tuple(word.to_bytes(4, "little")) if word & 3 == 3 or target == "aarch64"
                    else "[0x%x 0x%x]\n" % tuple(word.to_bytes(2, "little")) for word in words)
    text = subprocess.run(["llvm-mc-19", "--disassemble", "--show-encoding", f"--triple={target}", "-M", "numeric" * (target == "riscv64") or "no-aliases",
                           "--mattr=+" + ",+".join(features.split())], input=lines, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL).stdout
    found = re.findall(r"^\t(\w\S*)\s*(.*?)\s*(?://.*\n\s*)*(?://|#) encoding: \[(.*)\]", text, re.MULTILINE)
    valid = [bytes(int(byte, 16) for byte in encoding.split(","))[::-1].hex() for _, _, encoding in found]
    rows = subprocess.run([dumper, target], input="\n".join(valid), text=True, capture_output=True, check=True).stdout
    return [(word, name, operands, Seen(*map(int, row.split())))
            for word, (name, operands, _), row in zip(valid, found, rows.splitlines(), strict=True)]


def compare(instructions, expect, least_names):
    wrong = {}
    for word, name, operands, seen in instructions:
        for field, value in {"is_unseen": 0, "size": len(word) // 2, **expect(name, operands, seen)}.items():
            got, value = (value, True) if field == "agrees" else (getattr(seen, field), value)
            if got != value:
                wrong.setdefault((name, field), f"{word} {name} {operands}: {field} is {got}, not {value}")
    assert not wrong, "\n".join(wrong.values())
    assert len({name for _, name, _, _ in instructions}) >= least_names


def first_match(table, name):
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, name)), None)


def registers_agree(seen, named, written, also_read=None):
    """True, or what is wrong. `also_read` says whether the destination must be read, or must not be."""
    got_read, got_written = seen.read_high << 64 | seen.read, seen.written_high << 64 | seen.written
    sources = sum({1 << number for number in named[len(written):] if number is not None})
    results = sum({1 << number for number in written if number is not None})
    wanted = {None: {sources, sources | got_read & results}, True: {sources | results}, False: {sources}}[also_read]
    if seen.step or seen.step_register != NONE:
        results |= 1 << seen.base
    return (got_read in wanted and got_written == results) or f"reads {got_read:x} and writes {got_written:x}"


# ---- AArch64

ARM_FEATURES = """v8.6a fullfp16 fp16fml aes sha2 sha3 sm4 rcpc-immo sve2 sve2-aes sve2-sha3 sve2-sm4 sve2-bitperm f32mm f64mm
    cssc hbc"""
BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}
# For each lane of the result: operations, and whether they are fused.
ARM_FLOPS = {"f(add|subr?|n?mul|mulx|divr?|sqrt|abd|(max|min)(nm)?|recpe|rsqrte|cadd|tsmul)[pva]?": (1, 0),
             "fn?m(add|sub|la|ls|ad|sb)|b?fml[as]l[2bt]?|fcmla|frecps|frsqrts|ftmad": (2, 1),
             "bfdot|fmmla": (4, 1), "bfmmla": (8, 1)}
ARM_INTEGERS = {"(add|sub|adc|sbc)s?|subr|[su]divr?|mul|[su]mulh|[su](add|sub)[lw](2|b|t|bt|tb)?|[su]mull[2bt]?": 1,
                "ml[as]|mad|msb|[su]ml[as]l[2bt]?": 2, "(s|u|us|su)dot": 8,
                "(and|orr|eor|bic|mov|dup|ins|lsl|lsr|asr|cs|cm[^l]|rev|zip|uzp|trn|tb|sel|f|.cvt|ld|st|[su]?bfm).*": 0}
ARM_ACCUMULATES = r"b?fn?c?ml[as].*|fn?m(ad|sb)|ml[as]|[su]ml[as]l.*|.*dot|.*mmla|movk|bfm|ins"
ARM_FLOWS = {r"bc?\.(al|nv)|b": JUMP, r"bc?\..*|[ct]bn?z": BRANCH, "bl|blr.*|svc": CALL, "br|bra.*": INDIRECT_JUMP,
             "e?ret.*|drps|udf|brk|hlt|hvc|smc|dcps.": END}


def arm_registers(text):
    """In their order, with None for the register of zeros."""
    text = re.sub(r"z(\d+)\.\w - z(\d+)", lambda m: ", ".join(f"z{n}" for n in range(int(m[1]), int(m[2]) + 1)), text)
    return [31 if name.endswith("sp") else None if name.endswith("zr") else int(name[1:]) + (name[0] not in "wx") * 32
            for name in re.findall(r"(?<![\w#.])(?:[wxbhsdqvz]\d+|w?sp|[wx]zr)\b", text)]


def arm_size(name, data):
    """In bytes, and for SVE in each lane."""
    count = len(arm_registers(data))
    if match := re.fullmatch(r"(?:ld|st)(?:nt|ff|nf)?\d(r[qo]?)?s?([bhwd])", name):
        return {"rq": 16, "ro": 32}.get(match[1], count * BYTES[match[2]])
    if match := re.search(r"v\d+\.(\d*)(\w)", data):
        return count * BYTES[match[2]] * (1 if name.endswith("r") else int(match[1] or 1))
    if data[0] in "zp":
        return 1
    count = 2 if re.fullmatch("casp.*|.*(?<!sw)p(sw)?", name) else 1
    last = re.findall(r"\b[a-z]", data)[-1]
    return count * (4 if name.endswith("sw") else BYTES[name[-1] if name[-1] in "bh" and name != "ldrab" else last])


def expect_arm_address(address, after):
    parts = address.split(", ")
    (first, *others), numbers = arm_registers(address), [int(part[1:], 0) for part in parts if part[0] == "#"]
    shift = re.search(r"(?:lsl|xt[wx]) #(\d)", address)
    index = next(iter(others), None)
    want = {"base": first, "index": NONE if index is None else index % 32, "offset": sum(numbers),
            "extension": 1 if "uxtw" in address else 2 if "sxtw" in address else 0,
            "step": sum(numbers) if after == "!" else int(after[3:], 0) if "#" in after else 0,
            "step_register": arm_registers(after)[0] if "x" in after[:3] else NONE}
    if first >= 32:
        want |= {"base": NONE if index is None else index, "index": first - 32, "extension": int(".s" in address)}
    if want["index"] != NONE:
        want["shift"] = int(shift[1]) if shift else 0
    if "z" in address.replace("zr", ""):
        want |= {"spread": INDEXED, "index_width": 2 if ".s" in address else 3}
    if sum(numbers):
        want["in_vectors"] = "mul vl" in address
    return want


def expect_arm_access(name, operands, seen):
    is_atomic = bool(re.match("cas|swp|ld(add|clr|eor|set|[su]m(ax|in))", name))
    loads, stores = name[:2] == "ld" or is_atomic, name[:2] == "st" or is_atomic
    data, address, after = (re.fullmatch(r"(.*?), \[(.*)\](.*)", operands) or re.fullmatch(r"(.*), ()#(.*)", operands)).groups()
    size = arm_size(name, data)
    want = {"loaded": size * loads, "stored": size * stores, "operations": 0, "flow": NEXT, "spread": WHOLE, "lanes": 0}
    named = arm_registers(operands)
    written = arm_registers(data) if loads else named[:1] if re.match("stl?x", name) else []
    if is_atomic:
        named = named if name[:3] == "cas" else [named[1], named[0], named[2]]
        written = named[:2 if "casp" in name else 1]
    if lane := re.match(r"\{ z\d+\.(\w).*p(\d)", data):
        if not re.match("ld1r", name):
            want |= {"spread": CONTIGUOUS, "lanes": SVE_LANES, "lane_width": "bhsd".index(lane[1]), "mask": int(lane[2])}
        if name[2] in "234":
            # The text counts the vectors of all fields.
            address = re.sub(r"#(-?\d+)(?=, mul)", lambda m: f"#{int(m[1]) // int(name[2])}", address)
    elif data[0] in "zp":
        want |= {"spread": CONTIGUOUS, "lanes": SVE_LANES, "lane_width": 3 * (data[0] == "p"), "mask": -1}
    if "casp" not in name:
        want["agrees"] = registers_agree(seen, named, written, "]" in data or name[:3] == "cas")
    want |= expect_arm_address(address, after) if address else {"base": NONE, "offset": int(after)}
    if "lsl" in address and not lane:
        # Without aliases, LLVM shows this shift even if it is not made.
        want.pop("shift", None)
    return want


def expect_arm_operations(name, operands, seen):
    shapes = re.findall(r"\b([vz])\d+\.(\d*)([bhsd])", operands)
    is_across = name[-1] == "v" and name[-3:] != "div" or name == "fadda"
    is_vector = bool(shapes) and (is_across or operands[0] in "vz")
    each, is_fused = first_match(ARM_FLOPS, name) or (first_match(ARM_INTEGERS, name), None)
    if each is None:
        return {"agrees": seen.counted_as < SINGLE or not seen.operations}
    if not each or re.match("[wx]zr", operands) and name in ("adds", "subs") or name == "add" and re.fullmatch(r".*sp.*, #0", operands):
        return {"operations": 0}
    lane = BYTES[shapes[0][2] if is_vector else operands[0]]
    want = {"counted_as": is_vector + (INTEGER if is_fused is None else DOUBLE if lane == 8 else SINGLE), "is_fused": bool(is_fused)}
    if not is_vector:
        return want | {"operations": each, "vector_bits": 0}
    if shapes[0][0] == "v":
        count = int(shapes[0][1])
        return want | {"operations": each * (count - is_across), **({} if is_fused is None else {"vector_bits": 8 * lane * count})}
    mask = re.search(r"\bp(\d+)", operands)
    if mask:
        want["lane_width"] = lane.bit_length() - 1
    return want | {"operations": each * (1 << seen.lane_width) / lane, "lanes": SVE_LANES, "mask": int(mask[1]) if mask else -1}


def expect_arm(name, operands, seen):
    if re.match("ld|st|cas|swp", name):
        return expect_arm_access(name, operands, seen)
    want = {"loaded": 0, "stored": 0, "flow": first_match(ARM_FLOWS, name) or NEXT}
    if want["flow"] in (BRANCH, JUMP) or name == "bl":
        want["target"] = int(operands.split("#")[-1])
    if want["flow"] or re.match("prf|rprf|sys|msr|mrs|hint|pac|aut|xpac", name):
        return want
    want |= expect_arm_operations(name, operands, seen)
    named = arm_registers(operands)
    writes = not re.match(r"p\d", operands) and not re.match("f?c?cm[pn]e?$|cterm|setf|rmif", name)
    if not re.match("tb[lx]|splice|ext$", name) or "{" not in operands:
        must_read = True if re.fullmatch(ARM_ACCUMULATES, name) else False if first_match(ARM_FLOPS, name) and "/m" not in operands else None
        want["agrees"] = want.get("agrees", True) and registers_agree(seen, named, named[:writes], must_read)
    return want


def arm_words(generator):
    """Each setting of the bits that mostly hold opcodes, and more of those that take a register's place too."""
    for _ in range(ROUNDS):
        for high in range(1 << 11):
            is_vector = high >> 4 & 15 in (2, 7, 15) and (high >> 10 == 0 or high >> 3 & 15 not in (14, 15))
            has_many = is_vector and (high >> 3) & 0x9e != 0x84
            for middle in range(64) if is_vector or high >> 4 & 5 in (4, 5) else generator.sample(range(64), 6):
                seconds = [generator.choice((0, 1, 16, 17, 24, 25))] * has_many + [generator.choice((31, *range(32)))]
                for second in seconds if generator.random() < 0.5 or has_many else []:
                    yield high << 21 | second << 16 | middle << 10 | generator.getrandbits(10)
    yield from (0xd65f03c0, 0xd61f0020, 0xd63f0020, 0xd65f0bff, 0xd71f0822, 0xd4000001, 0xd4200000, 0xd503201f, 0xd503233f)


@pytest.mark.once
def test_aarch64_agrees_with_llvm():
    compare(decoded("aarch64", ARM_FEATURES, arm_words(random.Random(1))), expect_arm, 800)


# ---- RISC-V

RISCV_FEATURES = "m a f d c v zba zbb zbs zcb zfh zfa zvfh zvbb zicond zicboz zicbom zvfbfwma"
RISCV_FLOPS = {r"v?fw?(add|r?sub|mul|r?div|sqrt|minm?|maxm?|rec7|rsqrt7|red\w+)\..*": (1, 0), r"v?fw?n?m(add|sub|acc|sac)(bf16)?\..*": (2, 1)}
RISCV_INTEGERS = {r"(addi?|sub|mul|divu?|remu?)w?|mulh.*|sh.add.*|vw?(add|r?sub|mul|div|rem|min|max)u?\..*": 1,
                  r"vw?(macc|madd|nmsac|nmsub)\w*\..*": 2,
                  r"(v?(and|or|xor|sll|srl|sra|f|mv)|li|lui|slt|vms[eglno]|vslide|vset|vmerge).*": 0}


def riscv_registers(text):
    return [None if name == "x0" else "xfv".index(name[0]) * 32 + int(name[1:]) for name in re.findall(r"(?<![\w.])[xfv]\d+\b(?!\.t)", text)]


def expect_riscv_vector_access(name, operands, seen):
    direction, strided, indexed, fields, bits = (re.fullmatch(r"v([ls])(s?)([uo]x)?(?:seg(\d))?ei?(\d+)(?:ff)?\.v", name)
                                                 or re.fullmatch(r"v([ls])()()(\d?)(?:m|r|re\d+)()\.v", name)).groups()
    size = int(fields or 1) * (1 if indexed else int(bits or 8) // 8)
    named = riscv_registers(operands)
    want = {"loaded": size * (direction == "l"), "stored": size * (direction == "s"), "width": bool(indexed), "offset": 0,
            "spread": INDEXED if indexed else STRIDED if strided else CONTIGUOUS, "base": named[1] or NONE,
            "index": NONE if named[2:] in ([], [None]) else named[2] % 32, "mask": 0 if "v0.t" in operands else -1,
            "lanes": RVV_ELEMENTS if bits else RVV_REGISTER_BYTES if fields else RVV_MASK_BYTES,
            "agrees": registers_agree(seen, named, named[:direction == "l"], False)}
    return want | ({"index_width": int(bits).bit_length() - 4} if indexed else {})


def expect_riscv_access(name, operands, seen):
    offset, base = re.search(r"(-?\d*)\(x(\d+)\)", operands).groups()
    kind, size = re.match(r"(cbo|amo\w+\.|lr\.|sc\.|f?l|f?s)(.)", name).groups()
    size = 64 if kind == "cbo" else BYTES[size]
    loads, stores = kind[:3] == "amo" or "l" in kind, kind[:3] in ("amo", "cbo") or "s" in kind
    named = riscv_registers(operands)
    want = {"loaded": size * loads, "stored": size * stores, "spread": WHOLE, "base": int(base) or NONE, "index": NONE,
            "offset": int(offset or 0), "lanes": 0}
    return want if kind == "cbo" else want | {"agrees": registers_agree(seen, named, named[:loads or kind == "sc."], False)}


def expect_riscv_flow(name, operands):
    named = riscv_registers(operands)
    if name in ("j", "jal") or re.fullmatch("b(eq|ne|lt|ge|gt|le)[uz]?", name):
        flow = BRANCH if name[0] == "b" else CALL if name == "jal" and named in ([], [5]) else JUMP
        return {"flow": flow, "target": int(operands.split()[-1])}
    if name in ("jr", "jalr"):
        links = name == "jalr" and (len(named) == 1 or named[0] in (1, 5))
        return {"flow": CALL if links else END if named[-1] in (1, 5) else INDIRECT_JUMP}
    return {"flow": {"ret": END, "ebreak": END, "unimp": END, "ecall": CALL}.get(name, NEXT)}


def expect_riscv(name, operands, seen):
    if "(" in operands and name not in ("jr", "jalr") and not re.match(r"cbo\.[^z]|prefetch|h[ls]v", name):
        return (expect_riscv_vector_access if name[0] == "v" else expect_riscv_access)(name, operands, seen)
    want = {"loaded": 0, "stored": 0, **expect_riscv_flow(name, operands)}
    # Later extensions use what would be a compressed load of 0.
    if want["flow"] or (name, operands[-3:]) == ("lui", ", 0") or re.match(r"c\.|cbo|csr|.?fence|sinval|hinval|h[ls]v|rd|f[rs](rm|flags|csr)|prefetch", name):
        return want
    is_vector, named = name[0] == "v", riscv_registers(operands)
    each, is_fused = first_match(RISCV_FLOPS, name) or (first_match(RISCV_INTEGERS, name), None)
    if is_fused is not None:
        want |= {"operations": each, "counted_as": is_vector + (DOUBLE if name.endswith(".d") else SINGLE), "is_fused": is_fused,
                 "width": is_vector + name.startswith("vfw")}
    elif each is not None and (is_vector or None not in named and not operands.endswith(" 0")):
        want |= {"operations": each, **({"counted_as": INTEGER + is_vector} if each else {})}
    if is_vector and name[:4] != "vset":
        want |= {"lanes": RVV_ELEMENTS, "mask": 0 if "v0.t" in operands or "merge" in name else -1}
    # A mask or a carry in v0 is not followed.
    named = named[:-1] if re.fullmatch(r".*\.v.m", name) else named
    return want | {"agrees": registers_agree(seen, named, named[:1], (each == 2 and is_vector) or name.startswith("vslideup"))
                   if not re.fullmatch(r"vm(set|clr)\.m", name) else True}


def riscv_words(generator):
    yield from (word for word in range(1 << 16) if word & 3 != 3 and (ROUNDS > 1 or generator.random() < 0.2))
    for _ in range(ROUNDS):
        for opcode in (opcode for opcode in range(3, 128, 4) if opcode & 0x1c != 0x1c):
            for top_and_type in range(1 << 10):
                for _ in range(6 if opcode in (0x07, 0x27, 0x53, 0x57) else opcode in (0x2f, 0x33, 0x3b) or generator.random() < 0.2):
                    second, first = (generator.choice((0, 0, 1, 4, 5, 8, 11, 16, 17, generator.getrandbits(5))) for _ in range(2))
                    yield (top_and_type >> 3 << 25 | second << 20 | first << 15 | top_and_type % 8 << 12
                           | generator.getrandbits(5) << 7 | opcode)
    yield from (0x73, 0x100073, 0x8067, 0x0045200f)


@pytest.mark.once
def test_riscv64_agrees_with_llvm():
    compare(decoded("riscv64", RISCV_FEATURES, riscv_words(random.Random(1))), expect_riscv, 700)
