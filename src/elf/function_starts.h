// Where the functions of a binary may start, even if it has neither symbols nor unwind data.
#pragma once

#include "elf/binary.h"

struct function_starts {
	ARRAY(uint64_t) sorted;
	bool are_symbols; // all of them
};

// Takes the symbols and, in a binary without a full symbol table, every address of code that seems
// to be called or loaded. A few of those are not the start of anything.
void function_starts_find(const struct binary *binary, struct function_starts *out);
// The nearest one below the address, or 0.
uint64_t function_start_below(const struct function_starts *starts, uint64_t address);
