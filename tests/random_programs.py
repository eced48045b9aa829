"""Seeded assembly programs that end, and whose output depends on every register and flag on the way."""

import random

# r14 is the fuel, and r15 points to the data.
REGISTERS = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FUNCTIONS, BLOCKS, FUEL = 6, 8, 60


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.tables = []

    def add(self, *lines):
        self.lines += lines

    def operation(self):
        pick, number = self.random.choice, self.random.randrange
        a, b = pick(REGISTERS), pick(REGISTERS)
        memory = pick([f"qword ptr [r15 + {number(24) * 8}]", f"qword ptr [rip + data + {number(24) * 8}]"])
        alu = pick(["add", "sub", "xor", "and", "or", "cmp", "test", "adc", "sbb"])
        self.add(pick([
            f"{alu} {a}, {b}", f"{alu} {memory}, {b}", f"{alu} {memory}, {number(999)}", f"xchg {a}, {memory}",
            f"mov {a}, {memory}", f"mov {a}, {number(1 << 31)}", f"lea {a}, [{b} + {b} * 2 + 7]", f"mov {a}, {b}",
            f"{pick(['inc', 'dec', 'neg', 'not'])} {a}", f"{pick(['shl', 'sar', 'rol', 'rcr'])} {a}, cl",
            f"{pick(['shl', 'shr', 'ror'])} {a}, {number(3)}", f"imul {a}, {b}", f"bt {a}, {number(64)}",
            f"cmov{pick(CONDITIONS)} {a}, {b}", f"set{pick(CONDITIONS)} al", "lahf", "sahf", "cmc", "mov ah, bl",
            f"movq xmm1, {memory}\npaddq xmm2, xmm1\nmovq {a}, xmm2", f"push {a}\npop {b}", f"lock xadd {memory}, {a}",
            f"mov ecx, {number(5)}\nmov rsi, r15\nlea rdi, [r15 + 64]\n{pick(['rep movsb', 'repne cmpsb'])}",
            f"mov [rsp - 16], {a}\njmp 1f\n1: mov {b}, [rsp - 16]", "xor eax, eax\nmov rax, [rax]"]))

    def through_table(self, branch, labels):
        """Leaves the flags alone, and no address in a register."""
        self.tables.append(f"table{len(self.tables)}: .quad " + ", ".join(self.random.choices(labels, k=256)))
        self.add("push rax", "push rbx", "movzx ebx, al", f"lea rax, [rip + table{len(self.tables) - 1}]",
                 "mov rax, [rax + rbx * 8]", "mov [rip + target], rax", "pop rbx", "pop rax", f"{branch} [rip + target]")

    def ending(self, function, block):
        pick = self.random.choice
        later = [f"f{function}_{index}" for index in range(block + 1, BLOCKS + 1)]
        callees = [f"f{index}" for index in range(function + 1, FUNCTIONS)] or ["leaf"]
        way = self.random.randrange(10)
        if way < 3:
            self.add(f"j{pick(CONDITIONS)} {pick(later + callees[-1:])}")
        elif way == 3:
            self.add("dec r14", f"jns f{function}_{self.random.randrange(block + 1)}")
        elif way == 4:
            self.add(f"call {pick(callees)}")
        elif way == 5:
            self.through_table("call", callees)
        elif way == 6:
            self.through_table("jmp", later + callees[-1:])
        elif way == 7:
            self.add("jrcxz 1f", f"jmp {pick(later)}", "1:")
        elif way == 8:
            self.short_loop()

    def short_loop(self):
        """The translator unrolls these, so it can end, or fault, in any of several copies."""
        self.add(f"mov qword ptr [rip + turns], {self.random.randrange(1, 14)}", "2:")
        for _ in range(self.random.randrange(3)):
            self.operation()
        if self.random.randrange(2):
            # It faults in one round of five.
            self.add("mov rax, [rip + turns]", "lea rbx, [rip + pointers]", "mov rax, [rbx + rax * 8]", "mov rax, [rax]")
        self.add("dec qword ptr [rip + turns]", "jnz 2b")

    def function(self, function):
        # Targets whose addresses end alike share a place in the translator's tables.
        self.add(".balign 65536", f".type f{function}, @function", f"f{function}:")
        for block in range(BLOCKS):
            self.add(f"f{function}_{block}:")
            for _ in range(self.random.choice([0, 1, 2, 4, 8])):
                self.operation()
            self.ending(function, block)
        self.add(f"f{function}_{BLOCKS}: ret", f".size f{function}, . - f{function}")


def random_program(seed):
    writer = Writer(seed)
    for function in range(FUNCTIONS):
        writer.function(function)
    numbers = ", ".join(str(writer.random.getrandbits(64)) for _ in range(24))
    # After a string instruction, rsi and rdi hold addresses of the data, which are the same in any run.
    return "\n".join([
        ".intel_syntax noprefix", ".data", f"data: .quad {numbers}", "target: .quad 0", "rounds: .quad 12",
        "turns: .quad 0", "pointers: .quad " + ", ".join(["data", "data", "0", "data", "data"] * 3),
        "action: .quad skip_load, 0x04000004, restorer, 0", *writer.tables,
        ".text", ".globl _start", "_start:",
        "mov eax, 13", "mov edi, 11", "lea rsi, [rip + action]", "xor edx, edx", "mov r10d, 8", "syscall",
        "lea r15, [rip + data]", *(f"mov {name}, [r15 + {8 * index}]" for index, name in enumerate(REGISTERS)),
        f"mov r14d, {FUEL}", "again: call f0", "lahf", "seto al", "add [r15], rax", "dec qword ptr [rip + rounds]", "jnz again",
        *(f"add [r15 + {8 * index}], {name}" for index, name in enumerate(REGISTERS)),
        "mov eax, 1", "mov edi, 1", "mov rsi, r15", "mov edx, 192", "syscall", "mov eax, 60", "xor edi, edi", "syscall",
        "leaf: adc rbx, rax", "ret", "skip_load: add qword ptr [rdx + 168], 3", "ret", "restorer: mov eax, 15", "syscall",
        *writer.lines, '.section .note.GNU-stack, "", @progbits', ""])
