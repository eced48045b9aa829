#include <elf.h>

#include "arch/arch.h"

enum { X8 = 8, X19 = 19, FP = 29, LR, SP, PC };

#define NOP 0xd503201fU
#define BTI_C 0xd503245fU
#define PUSH_X16_X30 0xa9bf7bf0U

static bool is_adrp_x16(uint32_t word)
{
	return (word & 0x9f00001f) == 0x90000010;
}

// With branch protection a stub may begin with a landing pad.
static size_t landing_pad_size(const uint8_t *code, size_t size)
{
	return arch_word_at(code, size, 0) == BTI_C ? 4 : 0;
}

static size_t plt_header_size(const uint8_t *code, size_t size)
{
	return arch_word_at(code, size, landing_pad_size(code, size)) == PUSH_X16_X30 ? 32 : 0;
}

// A landing pad or pointer authentication makes a stub longer. Its fourth instruction is then not
// the jump.
static size_t plt_stub_size(const uint8_t *code, size_t size)
{
	const uint32_t br_x17 = 0xd61f0220;
	return arch_word_at(code, size, 12) == br_x17 ? 16 : 24;
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]
static uint64_t plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
	size_t at = landing_pad_size(stub, size);
	uint32_t adrp = arch_word_at(stub, size, at);
	uint32_t load = arch_word_at(stub, size, at + 4);
	if (!is_adrp_x16(adrp) || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	uint32_t page_bits = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	int64_t pages = (int32_t)(page_bits << 11) / (1 << 11);
	return ((address + at) & ~UINT64_C(0xfff)) + pages * 4096 + (load >> 10 & 0xfff) * 8;
}

static size_t plt_frame_size(const uint8_t *stub, size_t size, size_t offset)
{
	return plt_header_size(stub, size) && offset > landing_pad_size(stub, size) ? 16 : 0;
}

// A landing pad or a nop in its place; mov x0, x19; cbnz x0, setcontext
static bool is_context_base(const uint8_t *code, size_t size)
{
	size_t at = arch_word_at(code, size, 0) == NOP ? 4 : landing_pad_size(code, size);
	return arch_word_at(code, size, at) == 0xaa1303e0 &&
	       (arch_word_at(code, size, at + 4) & 0xff00001f) == 0xb5000000;
}

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.register_count = PC + 1,
	.dwarf_pc = PC,
	.dwarf_sp = SP,
	.dwarf_fp = FP,
	.dwarf_link = LR,
	.callee_saved = (UINT64_C(1) << LR) - (UINT64_C(1) << X19),
	.registers = { ARCH_REGISTERS_IN_ORDER, { PC, PC } },
	.ptrace_words = 34,
	.syscall = {
		.number_word = X8,
		.argument_words = { 0, 1, 2 },
		.execve_number = 221,
		.instruction = 0xd4000001, // svc 0; udf 0
	},
	.signs_return_addresses = true,
	.frame_record_floats = true,
	.signal_return_code = 0xd4000001d2801168, // mov x8, 139; svc 0
	.signal_return_second = 4,
	.signal_registers_offset = 312,
	.is_context_base = is_context_base,
	.plt_header_size = plt_header_size,
	.plt_stub_size = plt_stub_size,
	.plt_slot = plt_slot,
	.plt_frame_size = plt_frame_size,
};
