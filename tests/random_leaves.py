"""Seeded assembly programs whose loops call small functions, which a roofline's counting pass copies into them.

A roofline shares the work of a function among its callers, by their calls or by the instructions that those took. So that
this is exact, a function serves one loop, or does the same in each call, or works in proportion to its instructions."""

import random

from random_programs import SIGSEGV, define, handle

LOOPS = 6
# The field of a roofline that each adds to, and how much.
FLOPS = {"addss": ("scalar_single", 1), "addsd": ("scalar_double", 1), "addps": ("vector_single", 4), "addpd": ("vector_double", 2)}


class LeafWriter:
    """rbx holds the bits that branches test, r12 counts the rounds of a loop, and r15 points to the data."""

    def __init__(self, seed, shares_by_cost):
        self.random = random.Random(seed)
        self.shared = ["one_block", "three_blocks", *["proportional"] * shares_by_cost]
        self.functions, self.tables = [], []

    def work(self):
        choices = [*(f"{name} xmm0, xmm1" for name in FLOPS), "mov rdx, [r15]", "adc r8, rbx"]
        return self.random.choices(choices, k=self.random.randrange(1, 5))

    def surprise(self):
        """Most leaves have none, since one that stores is copied in another way."""
        return self.random.choice([
            *[[]] * 5, ["mov [r15], r8"], ["push rbx", "pop rdx"], ["xor eax, eax", "mov rax, [rax]"],
            ["push rbx", "xor eax, eax", "mov rax, [rax]", "pop rdx"]])

    def test(self):
        return f"test ebx, {1 << self.random.randrange(8, 30)}"

    def leaf(self, name):
        """Up to a few more blocks than the translator copies."""
        blocks, lines = self.random.choice([1, 1, 2, 3, 4, 5, 7]), []
        for block in range(blocks - 1):
            later = f".L{name}_{self.random.randrange(block + 1, blocks)}"
            ending = self.random.choice([*[[self.test(), f"jz {later}"]] * 3, [self.test(), "jz 1f", "ret", "1:"],
                                         [self.test(), "jz 1f", *self.work(), f"jmp {later}", "1:"]])
            lines += [f".L{name}_{block}:", *self.work(), *self.surprise(), *ending]
        ending = self.random.choice([*[["ret"]] * 6, ["jmp one_block"]])
        self.functions += define(name, *lines, f".L{name}_{blocks - 1}:", *self.work(), *self.surprise(), *ending)
        return name

    def call(self, callees):
        way = self.random.randrange(5)
        if way < 3:
            return [*self.work(), *[self.test(), "jz 2f"] * (way == 2), f"call {self.random.choice(callees)}", "2:"]
        table = f"table{len(self.tables)}"
        self.tables.append(f"{table}: .quad " + ", ".join(self.random.choices(callees, k=4)))
        return [*self.work(), "mov eax, r12d", "and eax, 3", f"lea rcx, [rip + {table}]", "call [rcx + rax * 8]"]

    def loop(self, name):
        leaves = [self.leaf(f"{name}_leaf{index}") for index in range(6)]
        callees, deeper = leaves[:4] + self.shared, leaves[4:] + self.shared
        self.functions += define(f"{name}_middle", *self.call(deeper), *self.call(deeper), "ret")
        # It returns behind the addition that follows its call, or else to it.
        self.functions += define(f"{name}_skip", *self.work(), self.test(), "jz 1f", "add qword ptr [rsp], 4", "1: ret")
        calls = [*(self.call(callees) for _ in range(5)), [f"call {name}_middle"], [f"call {name}_skip", "addss xmm0, xmm1"]]
        self.random.shuffle(calls)
        self.functions += define(name, "3: imul ebx, ebx, 1103515245", "add ebx, 12345", "mov [r15 + 8], rbx",
                                 *sum(calls, []), "dec r12", "jnz 3b", "ret")
        return [line for _ in range(self.random.randrange(1, 3)) for line in [f"mov r12d, {self.random.randrange(5, 20)}", f"call {name}"]]

    def program(self):
        self.functions += [
            *define("one_block", *self.work(), "ret"),
            *define("three_blocks", *self.work(), "jmp 1f", "1: test r15, r15", "jz 1f", *self.work(), "1: ret"),
            # Either way, it loads 16 bytes for three instructions.
            *define("proportional", "test qword ptr [r15 + 8], 1 << 20", "jz 1f", *["mov rdx, [r15]"] * 2, "inc r8", "1: ret")]
        calls = [line for index in range(LOOPS) for line in self.loop(f"loop{index}")]
        start = define("_start", *handle(SIGSEGV, "skip_load"), "lea r15, [rip + data]", "mov ebx, 1", "xor r8d, r8d", *calls,
                       "mov eax, 60", "movzx edi, r8b", "and edi, 63", "syscall")
        return "\n".join([
            ".intel_syntax noprefix", ".data", "data: .quad 0, 0", *self.tables, ".text", ".globl _start", *start, *self.functions,
            *define("skip_load", "add qword ptr [rdx + 168], 3", "call one_block", "ret"),
            *define("restorer", "mov eax, 15", "syscall"), '.section .note.GNU-stack, "", @progbits', ""])
