"""The oracle of tests/oracle.py for AArch64 and RISC-V, from the log of qemu-user's single steps."""

import functools
import os
import re
import struct
import subprocess
from collections import namedtuple

from harness import need
from oracle import Oracle

# A call leaves the stack pointer alone, so several frames can have the same one.
Slot = namedtuple("Slot", "pointer depth")
# The address of all code outside the program's file: the two instructions that return from a signal handler.
ELSEWHERE = 1
# QEMU 8.1 gave the setting a new name.
SINGLE_STEPS = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
FAULTS = ("SIGSEGV", "SIGILL", "SIGTRAP", "SIGBUS")


@functools.cache
def aarch64_kind(word):
    if word & 0xfc000000 == 0x94000000:
        return "call"
    if word & 0xfe000000 == 0xd6000000:  # with and without pointer authentication
        return ["indirect jump", "call", "return"][word >> 21 & 3]
    return "system call" if word & 0xffe0001f == 0xd4000001 else "other"


@functools.cache
def riscv64_kind(word):
    """As in the table of hints for a return-address stack in the ISA manual, x1 and x5 are link registers."""
    if word & 0xe07f == 0x8002 and word >> 7 & 31:  # c.jr and c.jalr
        written, base = word >> 12 & 1, word >> 7 & 31
    elif word & 0x7f in (0x67, 0x6f):  # jalr and jal
        written, base = word >> 7 & 31, None if word & 8 else word >> 15 & 31
    else:
        return "system call" if word == 0x73 else "other"
    return "call" if written in (1, 5) else "other" if base is None else "return" if base in (1, 5) else "indirect jump"


# How to find the program counter, the link register and the stack pointer in the log, and a system call's word.
ARCHITECTURES = {
    "aarch64": (aarch64_kind, r" PC=(\w+)(?:.*\n)+?.*X30=(\w+) +SP=(\w+)", 0xd4000001),
    "riscv64": (riscv64_kind, r" pc +(\w+)(?:.*\n)+?.*x1/ra +(\w+) +x2/sp +(\w+)", 0x73),
}


class Image:
    """The bytes that a static program loads."""

    def __init__(self, program):
        self.data = program.read_bytes()
        [table], [count] = struct.unpack_from("<Q", self.data, 32), struct.unpack_from("<H", self.data, 56)
        headers = [struct.unpack_from("<IIQQQQ", self.data, table + 56 * index) for index in range(count)]
        self.segments = [(address, size, offset) for kind, _, offset, address, _, size in headers if kind == 1]

    def word_at(self, address):
        for start, size, offset in self.segments:
            if 0 <= address - start < size:
                return int.from_bytes(self.data[offset + address - start:][:4], "little")
        return None


class QemuOracle(Oracle):
    def __init__(self, target, program, *arguments, symbols=None):
        need(f"qemu-{target}")
        self.kind_of, registers, system_call = ARCHITECTURES[target]
        self.word_at = functools.cache(Image(program).word_at)
        log = program.with_suffix(".log")
        cpu = "max,pauth-impdef=on,sve=off,sme=off" if target == "aarch64" else "rv64"
        self.done = subprocess.run(["prlimit", "--core=0", f"qemu-{target}", "-cpu", cpu, "-d", "cpu,nochain,strace",
                                    "-D", log, program, *arguments], capture_output=True, timeout=300, env=os.environ | SINGLE_STEPS)
        steps, is_in_handler = [], False
        for *numbers, signal in re.findall(rf"{registers}|--- (SIG\w+)", log.read_text(errors="replace")):
            if signal:
                steps[-1][3] = int(signal not in FAULTS)
                is_in_handler = True
                continue
            address, link, pointer = (int(number, 16) for number in numbers)
            if is_in_handler:
                steps.append(["signal", *steps[-1][1:3], self.place(link)])
                is_in_handler = False
            # Of the two instructions elsewhere, only the second raises the stack pointer and so ends a frame.
            word = self.word_at(address)
            steps.append(["step", self.place(address), pointer, 1, 0, system_call if word is None else word])
        log.unlink()
        self.add_up(steps, symbols)

    def place(self, address):
        return ELSEWHERE if self.word_at(address) is None else address

    def slot(self, pointer):
        return Slot(pointer, len(self.frames))

    def close_frames(self, kind, function, target, pointer):
        """With the stack pointer of a call, a return ends it. So does a jump into the middle of its caller, like that of longjmp."""
        while kind != "other" and self.frames[-1].slot.pointer < pointer:
            self.frames.pop()
        slot = self.frames[-1].slot
        if slot.pointer == pointer and slot.depth:
            caller = self.frames[slot.depth - 1].stack[-1].function
            if kind == "return" or (kind == "indirect jump" and caller == function != target):
                del self.frames[slot.depth:]
