// What shared code must know about an instruction set. Descriptions compile on every host.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ARCH_MAX_REGISTERS = 33, ARCH_MAX_PTRACE_WORDS = 40 };

// Indexed by DWARF register number; `dwarf_pc` holds the program counter.
struct registers {
	uint64_t value[ARCH_MAX_REGISTERS];
};

struct arch_register {
	uint8_t perf_index; // its bit in a perf event's register mask
	uint8_t ptrace_word;
};

// Where the words of a system call stand in ptrace's general register set.
struct syscall_convention {
	uint8_t entered_word; // the number of the call in progress; negative outside one
	uint8_t number_word, result_word, argument_words[3];
	uint64_t execve_number;
	uint64_t instruction; // a system call, then a trap
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t register_count, dwarf_pc, dwarf_sp, dwarf_fp;
	uint64_t callee_saved; // a bit for each DWARF number
	struct arch_register registers[ARCH_MAX_REGISTERS];
	uint8_t ptrace_words;
	struct syscall_convention syscall;

	// Whether this is the C library's code that a makecontext() function returns to.
	bool (*is_context_base)(const uint8_t *code, size_t size);
	// The size of one stub in a PLT section that starts with `code`.
	size_t (*plt_stub_size)(const uint8_t *code, size_t size);
	// The address of the table slot that the stub at `address` jumps through, or 0.
	uint64_t (*plt_slot)(const uint8_t *stub, size_t size, uint64_t address);
	// The bytes between the stack pointer and the caller's, `offset` bytes into a stub.
	size_t (*plt_frame_size)(const uint8_t *stub, size_t size, size_t offset);
};

extern const struct arch arch_x86_64;

// Both return NULL for an architecture that has no description.
const struct arch *arch_for_elf(uint16_t elf_machine);
const struct arch *arch_host(void);

uint64_t arch_perf_register_mask(const struct arch *arch);
// `words` holds one value for each bit of that mask, lowest first, and need not be aligned.
void arch_registers_from_perf(const struct arch *arch, const void *words, struct registers *out);
void arch_registers_from_ptrace(const struct arch *arch, const uint64_t *words,
				struct registers *out);
