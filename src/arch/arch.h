// What shared code must know about an instruction set. Descriptions compile on every host.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/effect.h"

enum { ARCH_MAX_REGISTERS = 33, ARCH_MAX_PTRACE_WORDS = 40 };

// Indexed by DWARF register number; `dwarf_pc` holds the program counter.
struct registers {
	uint64_t value[ARCH_MAX_REGISTERS];
};

struct arch_register {
	uint8_t perf_index; // its bit in a perf event's register mask
	uint8_t ptrace_word;
};

// For 32 registers that DWARF, perf and ptrace all number alike.
#define ARCH_REGISTER(n) { (n), (n) }
#define ARCH_FOUR_REGISTERS(n) \
	ARCH_REGISTER(n), ARCH_REGISTER((n) + 1), ARCH_REGISTER((n) + 2), ARCH_REGISTER((n) + 3)
#define ARCH_REGISTERS_IN_ORDER                                                            \
	ARCH_FOUR_REGISTERS(0), ARCH_FOUR_REGISTERS(4), ARCH_FOUR_REGISTERS(8),            \
		ARCH_FOUR_REGISTERS(12), ARCH_FOUR_REGISTERS(16), ARCH_FOUR_REGISTERS(20), \
		ARCH_FOUR_REGISTERS(24), ARCH_FOUR_REGISTERS(28)

// Where the words of a system call stand in ptrace's general register set.
struct syscall_convention {
	// Whether a ptrace tracer can have an interrupted call restarted. That needs `entered_word`
	// and `result_word`.
	bool tracer_can_restart;
	uint8_t entered_word; // the number of the call in progress; negative outside one
	uint8_t result_word;
	uint8_t number_word, argument_words[3];
	uint64_t execve_number;
	uint64_t instruction; // a system call, then a trap
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t register_count, dwarf_pc, dwarf_sp, dwarf_fp;
	uint8_t dwarf_link;    // where a call leaves its return address; 0 if that is the stack
	uint64_t callee_saved; // a bit for each DWARF number
	struct arch_register registers[ARCH_MAX_REGISTERS];
	uint8_t ptrace_words;
	struct syscall_convention syscall;

	bool signs_return_addresses;
	// The frame record, which is the saved frame pointer and return address, lies this far from
	// the frame pointer. A record that floats can be anywhere in the frame, and so says nothing
	// of the caller's stack pointer.
	int8_t frame_record_offset;
	bool frame_record_floats;
	// For a signal trampoline without usable unwind data: its first eight bytes, where its
	// second instruction starts, and how far above the stack pointer the saved registers lie.
	uint64_t signal_return_code;
	uint8_t signal_return_second;
	uint16_t signal_registers_offset;
	const uint8_t *signal_words; // their order, by DWARF number; NULL if it is ptrace's

	// These three serve to unwind code that has no unwind data. Where `decode_effect` is NULL,
	// only the frame pointer does.
	effect_decoder *decode_effect;
	bool (*ends_with_call)(const uint8_t *code, size_t size);
	// The address that these bytes would call or load if an instruction began here, or 0.
	uint64_t (*code_reference)(const uint8_t *code, size_t size, uint64_t address);
	// The code by which musl's clone() calls the function of a new thread, or NULL.
	const char *thread_base_code;

	// Whether this is the C library's code that a makecontext() function returns to. May be
	// NULL.
	bool (*is_context_base)(const uint8_t *code, size_t size);
	// The size of the shared first stub of a PLT section. NULL if it is like the others.
	size_t (*plt_header_size)(const uint8_t *code, size_t size);
	// The size of each of the stubs that start at `code`.
	size_t (*plt_stub_size)(const uint8_t *code, size_t size);
	// The address of the table slot that the stub at `address` jumps through, or 0.
	uint64_t (*plt_slot)(const uint8_t *stub, size_t size, uint64_t address);
	// The bytes between the stack pointer and the caller's, `offset` bytes into a stub.
	size_t (*plt_frame_size)(const uint8_t *stub, size_t size, size_t offset);
};

extern const struct arch arch_x86_64, arch_aarch64, arch_riscv64;

// Both return NULL for an architecture that has no description.
const struct arch *arch_for_elf(uint16_t elf_machine);
const struct arch *arch_host(void);

// The bits of a return address that do not hold a pointer authentication code.
uint64_t arch_code_address_mask(const struct arch *arch);
// The instruction of four bytes at `offset`, or 0 past the end.
uint32_t arch_word_at(const uint8_t *code, size_t size, size_t offset);

uint64_t arch_perf_register_mask(const struct arch *arch);
// `words` holds one value for each bit of arch_perf_register_mask(), lowest first, and need not be
// aligned.
void arch_registers_from_perf(const struct arch *arch, const void *words, struct registers *out);
void arch_registers_from_ptrace(const struct arch *arch, const uint64_t *words,
				struct registers *out);
