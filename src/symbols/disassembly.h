// Turns machine code into assembly text.
#pragma once

#include "elf/binary.h"

typedef void instruction_visitor(void *context, uint64_t address, const char *text);

// Visits the instructions that start in a range of the binary's executable code.
struct error *disassemble(const struct binary *binary, uint64_t address, uint64_t size,
			  instruction_visitor *visit, void *context);
// Whose way of writing them that is.
const char *disassembly_syntax(const struct binary *binary);
