// Builds the stack that a program starts with. The stack pointer is always the same, and so is the
// alignment of each string, so that one more variable changes little.
#pragma once

#include "translator/loader/executable.h"

struct launch {
	const char *path;
	char **words, **variables;
	const Elf64_auxv_t *auxiliary; // the translator's own
	uint64_t program_bias, loader_bias;
	uint64_t vdso; // its address, or 0 if the program gets none
	struct capabilities capabilities;
};

// Returns the stack pointer.
uint64_t first_stack_build(const struct launch *launch, const struct executable *executable);
// Makes the kernel's brk go on from there. It fails without CONFIG_CHECKPOINT_RESTORE.
bool tell_kernel_break(uint64_t address);
// 0 if the kernel gave none.
uint64_t auxiliary_value(const Elf64_auxv_t *auxiliary, uint64_t type);
