"""Seeded assembly programs for AArch64 and RISC-V, like those of tests/random_programs.py.

No register is set aside: all but the stack pointer hold data, on which the path and the output depend. None may keep
what differs from run to run: an address in the stack, a signed pointer or a process id."""

import random

from random_programs import BLOCKS, FUNCTIONS, SA_NODEFER, SA_ONSTACK, SA_RESTORER, SA_SIGINFO, SIGSEGV, SIGUSR1, SIGUSR2, define

SIGILL, SIGTRAP = 4, 5
WRITE, EXIT, KILL, SIGALTSTACK, SIGACTION, SIGRETURN, GETPID = 64, 93, 129, 132, 134, 139, 172
WORDS, ROUNDS, FUEL = 32, 3, 40


class Writer:
    """Recursion, cycles of tail calls, jumps out of calls, faults, and signal handlers that do all of that."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.number = self.random.choice, self.random.randrange
        self.seed = seed
        self.lines, self.data = [], []

    def add(self, *lines):
        self.lines += lines

    def registers(self, count, among=None):
        """All different. Those that a translator is likely to take for itself come more often."""
        chosen = []
        while len(chosen) < count:
            name = self.pick(self.pick([self.REGISTERS, self.COVETED]))
            if name not in chosen and name in (among or self.REGISTERS):
                chosen.append(name)
        return chosen

    def scratch(self, count, among=None):
        """Registers to overwrite, whose values live on in another."""
        *names, heir = self.registers(count + 1, among)
        self.add(*(f"add {heir}, {heir}, {name}" for name in names))
        return names

    def variable(self, *values):
        self.data.append(f"v{len(self.data)}: .quad " + ", ".join(map(str, values)))
        return f"v{len(self.data) - 1}"

    def count_down(self, name, label_if_spent):
        base, value = self.scratch(2)
        self.address(base, name)
        self.add(self.load(value, base), f"add {value}, {value}, -1", self.store(value, base), self.if_negative(value, label_if_spent))

    def from_table(self, labels, among):
        base, index = self.scratch(2, among)
        self.address(base, self.variable(*self.random.choices(labels, k=8)))
        self.add(f"and {index}, {index}, 56", f"add {base}, {base}, {index}", self.load(base, base))
        return base

    def tail_call(self, labels):
        """The frame goes first. The link register then holds a return address, and so is no longer data."""
        self.leave()
        way = self.number(3)
        if way == 0:
            self.jump_through(self.from_table(labels, self.JUMP_BASES))
        elif way == 1:
            self.add(f"{self.JUMP} {self.pick(labels)}")
        else:
            self.maybe(self.pick(labels), is_near=False)
            self.enter()

    def short_loop(self):
        turns = self.variable(0)
        base, value = self.scratch(2)
        self.address(base, turns)
        self.add(self.constant(value, self.number(9)), self.store(value, base), "2:")
        for _ in range(self.number(3)):
            self.operation()
        self.count_down(turns, "3f")
        self.add(f"{self.JUMP} 2b", "3:")

    def tight_loop(self):
        """One block, which a translator may unroll. With a load, it faults in some rounds."""
        turns, base, value = self.scratch(3)
        self.add(self.constant(turns, self.number(1, 14)))
        self.address(base, "pointers")
        self.add("2:", f"add {value}, {value}, {turns}")
        if self.number(2):
            self.add(self.load(value, base), self.long_form(self.load(value, value)), f"add {base}, {base}, 8")
        self.add(f"add {turns}, {turns}, -1", self.if_not_zero(turns, "2b"))

    def plain_ending(self, function, block):
        later = [f"f{function}_{index}" for index in range(block + 1, BLOCKS + 1)]
        callees = [f"f{index}" for index in range(function + 1, FUNCTIONS)] or ["leaf"]
        way = self.number(11)
        if way < 3:
            self.maybe(self.pick(later), is_near=True)
        elif way == 3:
            self.count_down("fuel", "4f")
            self.add(f"{self.JUMP} f{function}_{self.number(block + 1)}", "4:")
        elif way == 4:
            self.call(self.pick(callees))
        elif way == 5:
            self.call_through(self.from_table(callees, self.CALL_BASES))
        elif way == 6:
            self.jump_through(self.from_table(later, self.JUMP_BASES))
        elif way == 7:
            self.call("frameless")
        elif way == 8:
            self.short_loop()
        elif way == 9:
            self.tight_loop()

    def ending(self, function, block):
        anyone = [f"f{index}" for index in range(FUNCTIONS)]
        way = self.pick([0, 1, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, *[None] * 13])
        if way is None:
            return self.plain_ending(function, block)
        if way == 5:
            [catcher] = self.scratch(1)
            self.address(catcher, "is_catching")
            self.add(self.load(catcher, catcher), self.if_negative(catcher, "4f"))
        self.count_down(self.variable(self.number(1, 4)), "4f")
        if way < 2:
            self.call(self.pick(anyone) if way else f"f{function}")
        elif way == 2:
            self.call_through(self.from_table(anyone, self.CALL_BASES))
        elif way == 3:
            self.tail_call(anyone)
        elif way == 4:
            self.catch(self.pick(anyone + ["jump_out", "return_out"]))
        elif way == 5:
            self.call(self.pick(["jump_out", "return_out"]))
        else:
            self.system_call(GETPID)
            self.system_call(KILL, None, self.pick([SIGUSR1, SIGUSR2]))
        self.add("4:")

    def catch(self, callee):
        """`jump_out` comes back by a jump, like an unwinder, and `return_out` by a return, like longjmp."""
        base, value = self.scratch(2)
        self.address(base, "catcher")
        self.add("add sp, sp, -32", self.load(value, base), self.store(value, "sp", 8), self.load(value, base, 8),
                 self.store(value, "sp", 16), f"add {value}, sp, 0", self.store(value, base), self.constant(value, 0),
                 self.store(value, base, 8))
        self.address(value, "5f")
        self.add(self.store(value, "sp"))
        self.call(callee)
        self.add(f"add {base}, {base}, 1", "5:")
        self.address(base, "catcher")
        self.add(self.load(value, "sp", 8), self.store(value, base), self.load(value, "sp", 16), self.store(value, base, 8),
                 "add sp, sp, 32")

    def system_call(self, number, *arguments):
        for register, argument in zip(self.ARGUMENTS, arguments):
            if isinstance(argument, str):
                self.address(register, argument)
            elif argument is not None:
                self.add(self.constant(register, argument))
        self.add(self.constant(self.CALL_NUMBER, number), self.SYSTEM_CALL)

    def define(self, name, write):
        outer, self.lines = self.lines, []
        write()
        self.lines = outer + define(name, *self.lines)

    def function(self, function):
        self.enter()
        for block in range(BLOCKS):
            self.add(f"f{function}_{block}:")
            for _ in range(self.pick([0, 1, 2, 4])):
                self.operation()
            self.ending(function, block)
        self.add(f"f{function}_{BLOCKS}:")
        self.leave_and_return()

    def go_to_catcher(self, register, branch):
        self.address(register, "catcher")
        self.add(self.load(register, register), f"add sp, {register}, 0", self.load(register, "sp"), branch)

    def skip_fault(self):
        """Adds what the frame says of the registers and the place to the data."""
        context, base, value, total = self.ARGUMENTS[2], *self.ARGUMENTS[3:6]
        self.address(base, "data")
        self.add(self.load(total, base))
        for offset in [*self.SAVED_REGISTERS, self.SAVED_PC]:
            self.add(self.load(value, context, offset), f"add {total}, {total}, {value}")
        self.add(self.store(total, base), f"add {value}, {value}, 4", self.store(value, context, self.SAVED_PC), "ret")

    def handler(self, calls):
        self.add(*(self.constant(name, 0) for name in self.SET_FOR_HANDLERS))
        if not calls:
            return self.add(f"{self.JUMP} f{self.number(FUNCTIONS)}")
        self.enter()
        self.call(f"f{self.number(FUNCTIONS)}")
        self.leave_and_return()

    def start(self):
        self.system_call(SIGALTSTACK, self.variable("room", 0, 1 << 20), 0)
        for signal, name, flags in [(SIGSEGV, "skip_fault", 0), (SIGILL, "skip_fault", 0), (SIGTRAP, "skip_fault", 0),
                                    (SIGUSR1, "calling_handler", SA_NODEFER | SA_ONSTACK), (SIGUSR2, "jumping_handler", SA_NODEFER)]:
            self.system_call(SIGACTION, signal, self.variable(name, *self.rest_of_action(SA_SIGINFO | flags)), 0, 8)
        for index, name in enumerate(self.REGISTERS):
            self.address(name, "data")
            self.add(self.load(name, name, 8 * index))
        self.add("again:")
        for function in self.random.sample(range(FUNCTIONS), 2):
            self.call(f"f{function}")
        self.count_down(self.variable(ROUNDS - 1), "4f")
        self.add(f"{self.JUMP} again", "4:", f"add sp, sp, -{8 * WORDS}",
                 *(self.store(name, "sp", 8 * index) for index, name in enumerate(self.REGISTERS)), f"add {self.ARGUMENTS[1]}, sp, 0")
        self.system_call(WRITE, 1, None, 8 * len(self.REGISTERS))
        self.system_call(WRITE, 1, "data", 8 * WORDS)
        self.system_call(EXIT, 0)

    def program(self):
        [jumper], [first, second] = self.registers(1, self.JUMP_BASES), self.registers(2, self.JUMP_BASES)
        self.define("_start", self.start)
        self.define("leaf", lambda: self.add(f"add {first}, {first}, {second}", "ret"))
        self.define("skip_fault", self.skip_fault)
        self.define("calling_handler", lambda: self.handler(calls=True))
        self.define("jumping_handler", lambda: self.handler(calls=False))
        self.define("jump_out", lambda: self.go_to_catcher(jumper, f"{self.JUMP_THROUGH} {jumper}"))
        self.define("return_out", lambda: self.go_to_catcher(self.LINK, "ret"))
        self.helpers()
        for index in range(FUNCTIONS):
            # Targets whose addresses end alike share a place in the translator's tables.
            self.add(".balign 16384")
            self.define(f"f{index}", lambda: self.function(index))
        numbers = ", ".join(str(self.random.getrandbits(64)) for _ in range(WORDS))
        return "\n".join([self.HEADING, ".data", ".balign 16", f"data: .quad {numbers}", f"fuel: .quad {FUEL}", "catcher: .quad 0",
                          "is_catching: .quad -1", "pointers: .quad " + ", ".join(["data", "data", "0", "data", "data"] * 3), *self.data,
                          ".bss", ".balign 16", "room: .zero 1 << 20", ".text", ".globl _start", *self.lines,
                          '.section .note.GNU-stack, "", @progbits', ""])


class AArch64Writer(Writer):
    HEADING = ".arch armv8.5-a"
    REGISTERS = [f"x{number}" for number in range(31)]
    COVETED = ["x0", "x1", "x16", "x17", "x18", "x27", "x28", "x29", "x30"]
    CALL_BASES, JUMP_BASES, LINK = REGISTERS, REGISTERS[:30], "x30"
    ARGUMENTS, CALL_NUMBER, SYSTEM_CALL = REGISTERS[:6], "x8", "svc 0"
    JUMP, JUMP_THROUGH = "b", "br"
    SET_FOR_HANDLERS = ["x1", "x2", "x29"]
    # Offsets in a ucontext_t.
    SAVED_REGISTERS, SAVED_PC = range(184, 432, 8), 440
    CONDITIONS = "eq ne cs cc mi pl vs vc hi ls ge lt gt le".split()

    @property
    def signs(self):
        return self.seed % 2

    def load(self, value, base, offset=0):
        return f"ldr {value}, [{base}, {offset}]"

    def store(self, value, base, offset=0):
        return f"str {value}, [{base}, {offset}]"

    def constant(self, register, value):
        return f"mov {register}, {value}"

    def long_form(self, instruction):
        return instruction

    def if_negative(self, register, label):
        return f"tbnz {register}, 63, {label}"

    def if_not_zero(self, register, label):
        return f"cbnz {register}, {label}"

    def address(self, register, label):
        self.add(self.pick([f"adr {register}, {label}", f"adrp {register}, {label}\nadd {register}, {register}, :lo12:{label}"]))

    def maybe(self, label, is_near):
        [x] = self.registers(1, self.JUMP_BASES)
        tests = [f"b.{self.pick(self.CONDITIONS)} "] * 3 + [f"and {x}, {x}, 1\n{self.pick(['cbz', 'cbnz'])} {self.pick('wx')}{x[1:]}, "]
        self.add(self.pick(tests + [f"{self.pick(['tbz', 'tbnz'])} {x}, {self.number(64)}, "] * 2 * is_near) + label)

    def enter(self):
        self.add("paciasp" if self.signs else "bti c", "str x30, [sp, -16]!", f"mov x30, {self.number(999)}")

    def leave(self):
        self.add("ldr x30, [sp], 16", *["autiasp"] * self.signs)

    def leave_and_return(self):
        self.add("ldr x30, [sp], 16", self.pick(["retaa", "autiasp\nret"]) if self.signs else "ret")

    def call(self, label):
        # RETAA leaves the signature in x30.
        self.add(f"bl {label}", *["xpaclri"] * self.signs)

    def call_through(self, register):
        self.add(f"blr {register}", *["xpaclri"] * self.signs)

    def jump_through(self, register):
        self.add(f"br {register}")

    def start(self):
        # qemu-user starts a program with other flags than Linux does.
        self.add("msr nzcv, xzr")
        super().start()

    def rest_of_action(self, flags):
        return [flags | SA_RESTORER, "restorer", 0] if self.seed % 4 < 2 else [flags, 0, 0]

    def helpers(self):
        [keeper] = self.registers(1, self.JUMP_BASES[2:])
        self.define("restorer", lambda: self.system_call(SIGRETURN))
        self.define("frameless", lambda: self.add(f"mov {keeper}, x30", "bl inner", f"ret {keeper}"))
        self.define("inner", lambda: self.add("adcs x0, x0, x1", "ret"))

    def operation(self):
        pick, number = self.pick, self.number
        a, b, c, d = self.registers(4)
        wa, wb, wd = (f"w{name[1:]}" for name in (a, b, d))
        condition, vector = pick(self.CONDITIONS), number(32)
        if number(2):
            return self.add(pick([
                f"{pick(['add', 'adds', 'sub', 'subs', 'eor', 'adc', 'adcs', 'sbcs'])} {a}, {pick([a, b])}, {c}", f"cmp {a}, {b}",
                f"adds {wa}, {wa}, {wb}", f"eor {a}, {a}, {b}, ror {number(64)}", f"madd {a}, {b}, {c}, {pick([a, d])}",
                f"{pick(['csel', 'csinc', 'csneg'])} {a}, {b}, {c}, {condition}", f"ccmp {a}, {b}, {number(16)}, {condition}",
                f"movk {a}, {number(1 << 16)}, lsl {16 * number(4)}", f"bfi {a}, {b}, {number(32)}, {number(1, 32)}",
                f"extr {a}, {b}, {c}, {number(64)}", f"add {b}, {b}, {a}\nmrs {a}, nzcv", f"msr tpidr_el0, {a}\nmrs {b}, tpidr_el0",
                f"ins v{vector}.d[1], {a}\nadd v1.2d, v1.2d, v{vector}.2d\numov {b}, v1.d[1]",
                f"stp {a}, {b}, [sp, -16]!\nldp {c}, {a}, [sp], 16", f"ldr {pick([a, wa])}, data + {8 * number(WORDS)}",
                f"ldrsw {a}, data + {4 * number(WORDS)}", f"ldr {pick('sdq')}{vector}, data + 16\nfmov {a}, d{vector}",
                "prfm pldl1keep, data", f"mov {a}, 0\nldr {b}, [{a}]", pick(["udf 0", "brk 0", "nop", "isb"])]))
        self.add(f"add {d}, {d}, {c}")
        self.address(c, f"data + {16 * number(WORDS // 2 - 1)}")
        self.add(pick([
            f"ldr {a}, [{c}]", f"str {a}, [{c}, 8]!", f"ldp {a}, {b}, [{c}], 16", f"stp {a}, {b}, [{c}]", f"ldrsh {a}, [{c}, 2]",
            f"and {b}, {b}, 1\nldr {a}, [{c}, {b}, lsl 3]", f"ldaddal {a}, {b}, [{c}]", f"swp {wa}, {wb}, [{c}]",
            f"ldr {a}, [{c}]\ncasal {a}, {b}, [{c}]", f"ld1 {{v{vector}.2d}}, [{c}], {a}",
            f"1: ldaxr {a}, [{c}]\nadd {a}, {a}, {d}\nstlxr {wb}, {a}, [{c}]\ncbnz {wb}, 1b",
            f"1: ldxrh {wa}, [{c}]\ntbz {a}, 0, 6f\nstxrh {wb}, {wd}, [{c}]\ncbnz {wb}, 1b\n6: clrex",
            f"1: ldxp {a}, {d}, [{c}]\nstxp {wb}, {d}, {a}, [{c}]\ncbnz {wb}, 1b"]))


class RiscV64Writer(Writer):
    HEADING = ".option norelax"
    REGISTERS = ["ra", "gp", "tp", *(f"{bank}{number}" for bank, count in [("t", 7), ("s", 12), ("a", 8)] for number in range(count))]
    # Most compressed instructions have only s0, s1 and a0 to a5.
    COVETED = ["ra", "gp", "tp", "t0", "t1", "t6", "s9", "s10", "s11", "s0", "s1", "a0", "a1", "a5"]
    # A jump through a link register is a return.
    CALL_BASES, JUMP_BASES, LINK = [*REGISTERS[:3], *REGISTERS[4:]], [*REGISTERS[1:3], *REGISTERS[4:]], "ra"
    ARGUMENTS, CALL_NUMBER, SYSTEM_CALL = REGISTERS[-8:], "a7", "ecall"
    JUMP, JUMP_THROUGH = "j", "jr"
    SET_FOR_HANDLERS = ["a1", "a2"]
    # Offsets in a ucontext_t.
    SAVED_REGISTERS, SAVED_PC = [184, *range(200, 432, 8)], 176

    def load(self, value, base, offset=0):
        return f"ld {value}, {offset}({base})"

    def store(self, value, base, offset=0):
        return f"sd {value}, {offset}({base})"

    def constant(self, register, value):
        return f"li {register}, {value}"

    def long_form(self, instruction):
        return f".option push\n.option norvc\n{instruction}\n.option pop"

    def if_negative(self, register, label):
        return f"bltz {register}, {label}"

    def if_not_zero(self, register, label):
        return f"bnez {register}, {label}"

    def address(self, register, label):
        self.add(f"lla {register}, {label}")

    def maybe(self, label, is_near):
        a, b = self.registers(2, self.REGISTERS if is_near else self.JUMP_BASES)
        self.add(self.pick([f"{self.pick(['beq', 'bne', 'blt', 'bge', 'bltu', 'bgeu'])} {a}, {b}, {label}"] * 2 +
                           [f"andi {a}, {a}, 4\n{self.pick(['beqz', 'bnez'])} {a}, {label}"]))

    def enter(self):
        self.add("addi sp, sp, -16", "sd ra, (sp)", f"li ra, {self.number(999)}")

    def leave(self):
        self.add("ld ra, (sp)", "addi sp, sp, 16")

    def leave_and_return(self):
        self.leave()
        self.add(self.pick(["ret", self.long_form("ret")]))

    def call(self, label):
        self.add(f"jal t0, {label}" if label == "frameless" else f"{self.pick(['jal', 'call'])} {label}")

    def call_through(self, register):
        self.add(self.pick([f"jalr {register}", f"addi {register}, {register}, 12\njalr ra, -12({register})"]))

    def jump_through(self, register):
        self.add(f"jr {register}")

    def rest_of_action(self, flags):
        # qemu-user 7.2 takes the mask from the word after it.
        return [flags, 0, 0]

    def helpers(self):
        self.define("frameless", lambda: self.add("jal inner", "jr t0"))
        self.define("inner", lambda: self.add("add a0, a0, a1", "tail leaf" if self.seed % 2 else "ret"))

    def operation(self):
        pick, number = self.pick, self.number
        a, b, c, d = self.registers(4)
        size, order, float_register = pick("wd"), pick(["", ".aq", ".rl", ".aqrl"]), f"f{number(32)}"
        if number(2):
            return self.add(pick([
                *[f"{pick(['add', 'sub', 'xor', 'addw', 'subw', 'mulhu'])} {a}, {pick([a, a, b])}, {c}"] * 4, f"mv {a}, {b}",
                f"{pick(['addi', 'addiw', 'xori'])} {a}, {pick([a, b])}, {number(-40, 40)}", f"lui {a}, {number(1, 40)}",
                f"{pick(['slli', 'srli', 'srai'])} {a}, {a}, {number(1, 4)}", f"auipc {a}, {number(1 << 20)}", f"sh2add {a}, {b}, {c}",
                f"rori {a}, {b}, {number(64)}", f"fmv.d.x {float_register}, {a}\nfsgnjx.d f1, {float_register}, f1\nfmv.x.d {b}, f1",
                f"fmv.x.d {a}, {float_register}", f"fsflags {a}, {b}", f"ld {a}, data + {8 * number(WORDS)}",
                f"addi sp, sp, -16\nsd {a}, 8(sp)\nld {b}, 8(sp)\naddi sp, sp, 16", f"jal {self.registers(1, self.JUMP_BASES)[0]}, 1f\n1:",
                f"li {a}, 0\n" + self.long_form(f"ld {b}, ({a})"), self.long_form(pick(["unimp", "ebreak", "nop", "fence.i"]))]))
        self.add(f"add {d}, {d}, {c}")
        self.address(c, f"data + {8 * number(WORDS - 1)}")
        self.add(pick([
            f"l{size} {a}, ({c})", f"s{size} {a}, 8({c})", f"lbu {a}, 3({c})", f"ld {c}, ({c})", f"fld {float_register}, ({c})",
            f"amo{pick(['add', 'swap', 'xor', 'maxu'])}.{size}{order} {a}, {b}, ({c})",
            f"1: lr.{size}{order} {a}, ({c})\nadd {a}, {a}, {d}\nsc.{size}{order} {(status := pick([a, b]))}, {a}, ({c})\nbnez {status}, 1b",
            f"1: lr.{size} {a}, ({c})\nbltz {a}, 6f\nsc.{size} {b}, {d}, ({c})\nbnez {b}, 1b\n6:"]))


WRITERS = {"aarch64": AArch64Writer, "riscv64": RiscV64Writer}
