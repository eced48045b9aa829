"""Seeded assembly programs that end, and whose output depends on every register and flag on the way."""

import random

# r14 is the fuel, and r15 points to the data.
REGISTERS = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FUNCTIONS, BLOCKS, FUEL = 6, 8, 60
SIGUSR1, SIGSEGV, SIGUSR2 = 10, 11, 12
SA_SIGINFO, SA_RESTORER, SA_ONSTACK, SA_NODEFER = 4, 1 << 26, 1 << 27, 1 << 30


def define(name, *lines):
    return [f".type {name}, @function", f"{name}:", *lines, f".size {name}, . - {name}"]


def handle(signal, handler, flags=0):
    return [".data", f"action{signal}: .quad {handler}, {SA_SIGINFO | SA_RESTORER | flags}, restorer, 0", ".text",
            "mov eax, 13", f"mov edi, {signal}", f"lea rsi, [rip + action{signal}]", "xor edx, edx", "mov r10d, 8", "syscall"]


class Writer:
    rounds = 12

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

    def helpers(self):
        return [*define("leaf", "adc rbx, rax", "ret"), *define("skip_load", "add qword ptr [rdx + 168], 3", "ret"),
                *define("restorer", "mov eax, 15", "syscall")]

    def setup(self):
        return handle(SIGSEGV, "skip_load")

    def program(self):
        for index in range(FUNCTIONS):
            self.function(index)
        numbers = ", ".join(str(self.random.getrandbits(64)) for _ in range(24))
        # After a string instruction, rsi and rdi hold addresses of the data, which are the same in any run.
        start = define(
            "_start", *self.setup(), "lea r15, [rip + data]",
            *(f"mov {name}, [r15 + {8 * index}]" for index, name in enumerate(REGISTERS)), f"mov r14d, {FUEL}",
            "again: call f0", "lahf", "seto al", "add [r15], rax", "dec qword ptr [rip + rounds]", "jnz again",
            *(f"add [r15 + {8 * index}], {name}" for index, name in enumerate(REGISTERS)),
            "mov eax, 1", "mov edi, 1", "mov rsi, r15", "mov edx, 192", "syscall", "mov eax, 60", "xor edi, edi", "syscall")
        helpers = self.helpers()
        return "\n".join([
            ".intel_syntax noprefix", ".data", f"data: .quad {numbers}", "target: .quad 0", f"rounds: .quad {self.rounds}",
            "turns: .quad 0", "pointers: .quad " + ", ".join(["data", "data", "0", "data", "data"] * 3), *self.tables,
            ".text", ".globl _start", *start, *helpers, *self.lines, '.section .note.GNU-stack, "", @progbits', ""])


class CallWriter(Writer):
    """Adds recursion, cycles of tail calls, jumps out of calls, and signal handlers that do all of that."""

    rounds = 4

    def ending(self, function, block):
        pick = self.random.choice
        anyone = [f"f{index}" for index in range(FUNCTIONS)]
        way = pick([0, 1, 2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 6, 6, 7, *[None] * 8])
        if way is None:
            return super().ending(function, block)
        # Each round of the program may go this way only once or twice.
        self.tables.append(f"allowance{function}_{block}: .fill {self.rounds + 1}, 8, {pick([1, 2])}")
        if way == 6:
            self.add("cmp qword ptr [rip + catcher], 0", "je 4f")
        self.add("mov rax, [rip + rounds]", f"lea rbx, [rip + allowance{function}_{block}]", "dec qword ptr [rbx + rax * 8]",
                 "js 4f", "add r8, r9", "mov rax, r8")
        if way == 0:
            self.add(f"call f{function}")
        elif way == 1:
            self.add(f"call {pick(anyone)}")
        elif way == 2:
            self.through_table("call", anyone)
        elif way == 3:
            self.add(f"j{pick(CONDITIONS + ['mp'] * 8)} {pick(anyone)}")
        elif way == 4:
            self.through_table("jmp", anyone + [f"f{function}_{block + 1}"] * 3)
        elif way == 5:
            self.catch(pick(anyone + ["jump_out"]))
        elif way == 6:
            self.add(f"{pick(['call', 'jmp'])} {pick(['jump_out', 'return_out'])}")
        else:
            # A system call leaves the flags in r11, with the trap flag if it was stepped.
            self.add("mov eax, 39", "syscall", "mov edi, eax", f"mov esi, {pick([SIGUSR1, SIGUSR2])}", "mov eax, 62",
                     "mov r11d, 0", "syscall", "mov edi, 0", "mov r11d, 0")
        self.add("4:")

    def catch(self, callee):
        """`jump_out` comes back like longjmp, which also undoes an alloca. `return_out` comes back like an
        unwinder, to a landing pad with the stack of the call."""
        gap = self.random.choice([0, 0, 8, 8192])
        self.add("push [rip + catcher]", f"push {gap}", "lea rax, [rip + 5f]", "push rax", "lea rax, [rip + 6f]", "push rax",
                 "mov [rip + catcher], rsp", f"lea rsp, [rsp - {gap}]", f"call {callee}", "inc r9",
                 f"5: lea rsp, [rsp + {gap}]", "6: lea rsp, [rsp + 24]", "pop [rip + catcher]")

    def helpers(self):
        self.tables += ["catcher: .quad 0", "other_stack: .quad room, 0, 1 << 20", ".lcomm room, 1 << 20"]
        # A handler's arguments are addresses in the stack, which differ from run to run.
        entry = ["mov esi, 0", "mov edx, 0", "mov r11d, 0"]
        callees = [f"f{self.random.randrange(FUNCTIONS)}" for _ in range(2)]
        return [*super().helpers(), *define("jump_out", "mov rsp, [rip + catcher]", "jmp [rsp]"),
                *define("return_out", "mov rsp, [rip + catcher]", "mov rax, [rsp + 8]", "mov rbx, [rsp + 16]", "neg rbx",
                        "lea rsp, [rsp + rbx]", "push rax", "ret"),
                *define("calling_handler", *entry, f"call {callees[0]}", "ret"),
                *define("jumping_handler", *entry, f"jmp {callees[1]}")]

    def setup(self):
        return [*super().setup(), "mov eax, 131", "lea rdi, [rip + other_stack]", "xor esi, esi", "syscall",
                *handle(SIGUSR1, "calling_handler", SA_NODEFER | SA_ONSTACK),
                *handle(SIGUSR2, "jumping_handler", SA_NODEFER)]
