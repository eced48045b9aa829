#include <elf.h>

#include "arch/arch.h"

// DWARF has no number for the program counter. Like the kernel, we give it the place of x0.
enum { PC, RA, SP, S0 = 8, S1, A0, A1, A2, A7 = 17, S2, T3 = 28, REGISTER_COUNT = 32 };

static size_t plt_stub_size(const uint8_t *code, size_t size)
{
	(void)code, (void)size;
	return 16;
}

// auipc t3, HIGH; ld t3, LOW(t3)
static uint64_t plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
	uint32_t auipc = arch_word_at(stub, size, 0);
	uint32_t load = arch_word_at(stub, size, 4);
	if ((auipc & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03)
		return 0;
	return address + (int32_t)(auipc & 0xfffff000) + (int32_t)(load & 0xfff00000) / (1 << 20);
}

static size_t plt_frame_size(const uint8_t *stub, size_t size, size_t offset)
{
	(void)stub, (void)size, (void)offset;
	return 0;
}

const struct arch arch_riscv64 = {
	.name = "riscv64",
	.elf_machine = EM_RISCV,
	.register_count = REGISTER_COUNT,
	.dwarf_pc = PC,
	.dwarf_sp = SP,
	.dwarf_fp = S0,
	.dwarf_link = RA,
	.callee_saved = 1 << S0 | 1 << S1 | ((1 << T3) - (1 << S2)),
	.registers = { ARCH_REGISTERS_IN_ORDER },
	.ptrace_words = REGISTER_COUNT,
	.syscall = {
		.number_word = A7,
		.argument_words = { A0, A1, A2 },
		.execve_number = 221,
		.instruction = 0x00000073, // ecall; unimp
	},
	.frame_record_offset = -16,
	.signal_return_code = 0x0000007308b00893, // li a7, 139; ecall
	.signal_return_second = 4,
	.signal_registers_offset = 304,
	.plt_stub_size = plt_stub_size,
	.plt_slot = plt_slot,
	.plt_frame_size = plt_frame_size,
};
