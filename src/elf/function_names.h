// Every name that a binary's functions have: its symbols, those of its debug file, and Go's own.
#pragma once

#include "elf/binary.h"

struct function_name {
	uint64_t address;
	const char *symbol; // lasts as long as the binary
	// The name belongs to an indirect function, such as strlen. The code at the address is its
	// resolver, which the loader calls to choose a variant.
	bool is_indirect;
};

// A name may come more than once.
typedef void function_name_visitor(void *context, struct function_name name);
void function_names_visit(struct binary *binary, function_name_visitor *visit, void *context);
