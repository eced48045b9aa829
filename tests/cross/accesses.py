"""Programs whose accesses are known. Each case is a function that finds its memory cold, and `check` then loads each line
that it should have touched. So a case must miss once for each of its lines, and `check` never."""

from dataclasses import dataclass

LINE = 64


@dataclass
class Case:
    """The first argument points into the middle of 64 KB. `bytes` are offsets from there."""
    code: str
    bytes: list
    reads: int = 0
    writes: int = 0

    @property
    def lines(self):
        return sorted({offset // LINE for offset in self.bytes})


def contiguous(code, offsets, writes=False):
    count = len({offset // LINE for offset in offsets})
    return Case(code, offsets, 0 if writes else count, count if writes else 0)


def aarch64_cases(vector):
    """`vector` is in bytes. x13 to x18 are those that the translator takes for itself."""
    doubles, singles = vector // 8, vector // 4
    return {
        "offsets": Case("ldrb w1, [x0, #4095]; ldur x1, [x0, #-200]; str q0, [x0, #8192]", [4095, -200, 8192], 2, 1),
        "moving": Case("ldr x1, [x0, #128]!; str x1, [x0], #-256; ldp x1, x2, [x0]; stp q0, q1, [x0, #-512]!; ldr w1, [x0, #64]",
                       [128, -128, -640, -576], 3, 2),
        "indices": Case("mov x1, #-40; ldr x2, [x0, x1, lsl #3]; mov w1, #-100; ldr w2, [x0, w1, sxtw #2]; mov x3, #1 << 40;"
                        "add x3, x3, #700; strb w2, [x0, w3, uxtw]", [-320, -400, 700], 2, 1),
        "copies": Case("add x1, x0, #1, lsl #12; mov x2, x1; sub x1, x1, #640; cmp x1, #3; ldr x3, [x2]; ldr x3, [x1];"
                       "eor x1, x0, #256; ldr x3, [x1]", [4096, 3456, 256], 3),
        "chased": Case("add x1, x0, #512; str x1, [x0]; ldp x0, x2, [x0]; ldr x2, [x0, #64]", [0, 576], 2, 1),
        "stolen": Case("mov x16, x0; mov x17, #80; mov x13, #3; eor x18, x0, #512; b 1f; 1: ldr x14, [x16, x17, lsl #3];"
                       "str x15, [x18, x13]; ldr x15, [x16, #64]!; ldr x15, [x16, #64]", [640, 515, 64, 128], 3, 1),
        "stack": Case("mov x2, sp; mov sp, x0; stp x29, x30, [sp, #-128]!; mov x1, #30; ldr x1, [sp, x1, lsl #3]; mov sp, x2",
                      [-128, 112], 1, 1),
        "structures": Case("ld4 {v0.2d-v3.2d}, [x0], #64; mov x1, #200; ld1r {v0.4s}, [x0], x1; st2 {v0.s, v1.s}[1], [x0]",
                           [0, 64, 264], 2, 1),
        "atomics": Case("ldadd x1, x2, [x0]; add x0, x0, #64; cas x1, x2, [x0]; add x0, x0, #64; ldxr x1, [x0]; stxr w2, x1, [x0];"
                        "add x0, x0, #64; ldar x1, [x0]; stlur x1, [x0, #64]", [0, 64, 128, 192, 256], 2, 4),
        "tags": Case("ldr x1, [x0]; orr x2, x0, #1 << 56; ldr x1, [x2]; orr x2, x0, #3 << 62; ldr x1, [x2]; str x1, [x2, #64]", [0, 64], 3, 1),
        "prefetch": Case("prfm pldl1keep, [x0]; ptrue p0.b; prfd pldl1keep, p0, [x0]", []),
        "zeroing": Case("add x1, x0, #200; dc zva, x1", [200], 0, 1),
        "vectors": contiguous("ptrue p0.d; ld1d z0.d, p0/z, [x0, #-3, mul vl]", range(-3 * vector, -2 * vector)),
        "tail": contiguous("mov x1, #3; whilelo p3.s, xzr, x1; mov x2, #14; st1w z0.s, p3, [x0, x2, lsl #2]", range(56, 68), True),
        "nothing_on": Case("pfalse p1.b; ld1b z0.b, p1/z, [x0]", []),
        "narrow": contiguous("ptrue p0.d; ld1sh z0.d, p0/z, [x0, #7, mul vl]", range(14 * doubles, 16 * doubles)),
        "fields": contiguous("ptrue p0.s; ld3w {z0.s-z2.s}, p0/z, [x0, #3, mul vl]", range(3 * vector, 6 * vector)),
        "spill": contiguous("str z5, [x0, #9, mul vl]", range(9 * vector, 10 * vector), True),
        "gather": Case("ptrue p0.d; index z1.d, #2, #-9; ld1d z0.d, p0/z, [x0, z1.d, lsl #3]",
                       [8 * (2 - 9 * i) for i in range(doubles)], doubles),
        "scatter": Case("ptrue p2.s, vl3; mov w1, #-96; index z9.s, #0, w1; st1h z0.s, p2, [x0, z9.s, sxtw #1]", [0, -192, -384], 0, 3),
        "many": Case("ptrue p0.s; mov w1, #64; index z1.s, #0, w1; ld1b z0.s, p0/z, [x0, z1.s, uxtw]",
                     [64 * i for i in range(singles)], singles),
        "addresses": Case("ptrue p0.d, vl2; mov x1, #640; index z1.d, x0, x1; ld1w z0.d, p0/z, [z1.d, #124]", [124, 764], 2),
        "long_run": Case("ptrue p0.d, vl2; index z1.d, #0, #8; mov x2, #3000; 1: ld1d z0.d, p0/z, [x0, z1.d, lsl #3];"
                         "str x2, [x0, #128]; movprfx z2, z1; add z2.d, p0/m, z2.d, z0.d; sub x2, x2, #1; cbnz x2, 1b",
                         [0, 64, 128], 6000, 3000),
    }


def riscv64_cases(vector):
    """t2 and t4 to t6 are those that the translator takes for itself."""
    doubles = vector // 8
    all_doubles = "vsetvli t0, zero, e64, m1, ta, ma;"
    return {
        "offsets": Case("lb a1, 2047(a0); fld fa0, -2048(a0); sw a1, -100(a0); c.ld a1, 248(a0); c.sw a1, 64(a0)",
                        [2047, -2048, -100, 248, 64], 3, 2),
        "copies": Case("addi a1, a0, 1024; mv a2, a1; addi a1, a1, -640; ld a3, (a2); ld a3, (a1); xori a1, a0, 256; ld a3, (a1)",
                       [1024, 384, 256], 3),
        "chased": Case("addi a1, a0, 512; sd a1, (a0); ld a0, (a0); ld a2, 64(a0)", [0, 576], 2, 1),
        "stolen": Case("mv t5, a0; xori t6, a0, 512; xori t2, a0, 1024; j 1f; 1: ld t4, 640(t5); sd t4, (t6); lw t2, 64(t2)",
                       [640, 512, 1088], 2, 1),
        "stack": Case("mv a2, sp; mv sp, a0; addi sp, sp, -128; sd ra, 8(sp); ld a1, 400(sp); mv sp, a2", [-120, 272], 1, 1),
        "atomics": Case("amoadd.d a1, a2, (a0); addi a0, a0, 64; lr.w a1, (a0); sc.w a2, a1, (a0)", [0, 64], 1, 2),
        "group": contiguous("vsetvli t0, zero, e32, m8, ta, ma; vle32.v v8, (a0)", range(8 * vector)),
        "tail": contiguous("vsetivli zero, 3, e32, m1, ta, ma; addi a0, a0, 56; vse32.v v1, (a0)", range(56, 68), True),
        "nothing_on": Case("vsetivli zero, 0, e8, m1, ta, ma; vle8.v v1, (a0)", []),
        "masked": contiguous("vsetivli zero, 16, e64, m8, ta, mu; vid.v v8; vmsgtu.vi v0, v8, 8; vle64.v v16, (a0), v0.t", range(72, 128)),
        "fields": contiguous(all_doubles + "vlseg3e64.v v1, (a0)", range(3 * vector)),
        "whole": contiguous("vsetivli zero, 1, e8, m1, ta, ma; vs4r.v v4, (a0)", range(4 * vector), True),
        "strided": Case(all_doubles + "li t6, -200; vlse64.v v1, (a0), t6", [-200 * i for i in range(doubles)], doubles),
        "gather": Case("vsetvli t0, zero, e64, m8, ta, ma; vid.v v8; vsll.vi v8, v8, 6; vluxei64.v v8, (a0), v8",
                       [64 * i for i in range(vector)], vector),
        "scatter": Case("vsetivli zero, 4, e8, mf4, ta, ma; vid.v v2; vmsne.vi v0, v2, 1; li t0, 64; vmul.vx v2, v2, t0;"
                        "vsetivli zero, 4, e32, m1, ta, ma; addi a0, a0, 60; vsoxei8.v v3, (a0), v2, v0.t",
                        [60, 188, 252], 0, 3),
        "long_run": Case("vsetivli zero, 2, e64, m1, ta, ma; vid.v v1; vsll.vi v1, v1, 6; li a2, 3000; 1: vluxei64.v v2, (a0), v1;"
                         "sd a2, 128(a0); addi a2, a2, -1; bnez a2, 1b", [0, 64, 128], 6000, 3000),
    }


# The loop of `branches` makes 1000 indirect jumps to one place, and takes its branch all but once.
SYNTAX = {
    "aarch64": (aarch64_cases, ".arch armv8.4-a+sve", "ldrb w1, [x0]", "adrp x0, {0}; add x0, x0, :lo12:{0}", "bl",
                "adr x3, 2f; mov x2, #1000; 1: br x3; 2: sub x2, x2, #1; cbnz x2, 1b", "mov x0, #0; mov x8, #93; svc #0"),
    "riscv64": (riscv64_cases, ".option arch, +v; .option norelax", "lb a1, (a0)", "lla a0, {0}", "jal",
                "lla a3, 2f; li a2, 1000; 1: jr a3; 2: addi a2, a2, -1; bnez a2, 1b", "li a0, 0; li a7, 93; ecall"),
}


def program(target, vector_bits):
    """Its cases and its assembly."""
    make_cases, head, load, point, call, branches, leave = SYNTAX[target]
    cases = make_cases(vector_bits // 8)
    functions = {name: case.code + "; ret" for name, case in cases.items()} | {"check": load + "; ret", "branches": branches + "; ret"}
    steps = []
    for number, (name, case) in enumerate(cases.items()):
        for function, offset in [(name, 0), *(("check", line * LINE) for line in case.lines)]:
            steps += [point.format(f"memory + {(number << 16) + (1 << 15) + offset}"), f"{call} {function}"]
    functions["_start"] = "\n".join([*steps, f"{call} branches", leave])
    return cases, "\n".join([head, *(f".globl {name}; .type {name}, @function; {name}: {code}\n.size {name}, . - {name}"
                                     for name, code in functions.items()), f".bss; .balign 4096; memory: .zero {len(cases) << 16}\n"])
