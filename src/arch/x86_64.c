#include <elf.h>
#include <string.h>

#include "arch/arch.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

// The length of an instruction that linkers put in stubs, or 0 for any other.
static size_t stub_instruction(const uint8_t *code, size_t size, bool *pushes, bool *jumps_by_slot)
{
	static const struct {
		uint8_t start[3], start_size, length;
		bool pushes, jumps_by_slot;
	} forms[] = {
		{ { 0xff, 0x25 }, 2, 6, false, true },	      // jmp *slot(%rip)
		{ { 0xf2, 0xff, 0x25 }, 3, 7, false, true },  // bnd jmp *slot(%rip)
		{ { 0xff, 0x35 }, 2, 6, true, false },	      // push slot(%rip)
		{ { 0x68 }, 1, 5, true, false },	      // push $index
		{ { 0x41, 0x53 }, 2, 2, true, false },	      // push %r11
		{ { 0x41, 0xbb }, 2, 6, false, false },	      // mov $index, %r11d
		{ { 0xf3, 0x0f, 0x1e }, 3, 4, false, false }, // endbr64
	};
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++) {
		if (forms[i].length <= size && !memcmp(code, forms[i].start, forms[i].start_size)) {
			*pushes = forms[i].pushes;
			*jumps_by_slot = forms[i].jumps_by_slot;
			return forms[i].length;
		}
	}
	return 0;
}

static size_t plt_stub_size(const uint8_t *code, size_t size)
{
	bool jump_then_short_nop =
		size >= 8 && code[0] == 0xff && code[6] == 0x66 && code[7] == 0x90;
	return jump_then_short_nop ? 8 : 16;
}

static uint64_t plt_slot(const uint8_t *stub, size_t size, uint64_t address)
{
	bool pushes = false;
	bool jumps_by_slot = false;
	for (size_t at = 0; !pushes;) {
		size_t length = stub_instruction(stub + at, size - at, &pushes, &jumps_by_slot);
		if (!length)
			break;
		at += length;
		if (jumps_by_slot) {
			int32_t displacement;
			memcpy(&displacement, stub + at - sizeof(displacement),
			       sizeof(displacement));
			return address + at + displacement;
		}
	}
	return 0;
}

static size_t plt_frame_size(const uint8_t *stub, size_t size, size_t offset)
{
	// The shared first stub starts with a push, and is entered with the index pushed already.
	size_t words = size >= 2 && stub[0] == 0xff && stub[1] == 0x35 ? 2 : 1;
	for (size_t at = 0; at < offset;) {
		bool pushes;
		bool jumps_by_slot;
		size_t length = stub_instruction(stub + at, size - at, &pushes, &jumps_by_slot);
		if (!length)
			break;
		words += pushes;
		at += length;
	}
	return words * sizeof(uint64_t);
}

// mov %rbx, %rsp, perhaps after an endbr64
static bool is_context_base(const uint8_t *code, size_t size)
{
	return size >= 7 && (!memcmp(code, "\x48\x89\xdc", 3) ||
			     !memcmp(code, "\xf3\x0f\x1e\xfa\x48\x89\xdc", 7));
}

// The length of `call *OPERAND` without prefixes, from the two bytes after its opcode.
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;
	if (mode == 3)
		return 2;
	bool has_sib = base == 4;
	bool has_long_offset = mode == 2 || (mode == 0 && (has_sib ? sib & 7 : base) == 5);
	return 2 + has_sib + (has_long_offset ? 4 : mode);
}

static bool ends_with_call(const uint8_t *code, size_t size)
{
	const uint8_t *end = code + size;
	if (size >= 5 && end[-5] == 0xe8)
		return true;
	for (size_t length = 2; length <= 7 && length <= size; length++) {
		const uint8_t *call = end - length;
		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
		    indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
			return true;
	}
	return false;
}

// call TARGET, or lea TARGET(%rip), REGISTER
static uint64_t code_reference(const uint8_t *code, size_t size, uint64_t address)
{
	if (size < 7)
		return 0;
	bool is_lea = (code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 5;
	if (code[0] != 0xe8 && !is_lea)
		return 0;
	size_t length = is_lea ? 7 : 5;
	return address + length + (int32_t)arch_word_at(code, size, length - 4);
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.register_count = RIP + 1,
	.dwarf_pc = RIP,
	.dwarf_sp = RSP,
	.dwarf_fp = RBP,
	.callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
	.registers = {
		[RAX] = { 0, 10 }, [RBX] = { 1, 5 }, [RCX] = { 2, 11 }, [RDX] = { 3, 12 },
		[RSI] = { 4, 13 }, [RDI] = { 5, 14 }, [RBP] = { 6, 4 }, [RSP] = { 7, 19 },
		[RIP] = { 8, 16 }, [R8] = { 16, 9 }, [R9] = { 17, 8 }, [R10] = { 18, 7 },
		[R11] = { 19, 6 }, [R12] = { 20, 3 }, [R13] = { 21, 2 }, [R14] = { 22, 1 },
		[R15] = { 23, 0 },
	},
	.ptrace_words = 27,
	.syscall = {
		.tracer_can_restart = true,
		.entered_word = 15,
		.number_word = 10,
		.result_word = 10,
		.argument_words = { 14, 13, 12 },
		.execve_number = 59,
		.instruction = 0x0b0f050f, // syscall; ud2
	},
	.signal_return_code = 0x0f0000000fc0c748, // mov $15, %rax; syscall
	.signal_return_second = 7,
	.signal_registers_offset = 40,
	.signal_words = (const uint8_t[]){
		[R8] = 0, [R9] = 1, [R10] = 2, [R11] = 3, [R12] = 4, [R13] = 5, [R14] = 6, [R15] = 7,
		[RDI] = 8, [RSI] = 9, [RBP] = 10, [RBX] = 11, [RDX] = 12, [RAX] = 13, [RCX] = 14,
		[RSP] = 15, [RIP] = 16,
	},
#ifdef __x86_64__
	.decode_effect = x86_64_decode_effect,
#endif
	.ends_with_call = ends_with_call,
	.code_reference = code_reference,
	.thread_base_code = "\x31\xed\x5f\x41\xff\xd1", // xor %ebp, %ebp; pop %rdi; call *%r9
	.is_context_base = is_context_base,
	.plt_stub_size = plt_stub_size,
	.plt_slot = plt_slot,
	.plt_frame_size = plt_frame_size,
};
