// The DWARF expressions that unwind rules use.
#pragma once

#include <elfutils/libdw.h>

#include "arch/arch.h"
#include "unwind/stack_memory.h"

struct unwind_state {
	struct registers registers;
	uint64_t known; // a bit for each register that has a value
};

struct expression_result {
	uint64_t value;
	bool is_address; // `value` is the address of the wanted value, and not that value itself
};

// False if the expression is malformed or needs a register or memory that we do not have.
bool expression_evaluate(const Dwarf_Op *ops, size_t count, const struct unwind_state *state,
			 uint64_t cfa, struct stack_memory *memory, struct expression_result *out);
