// The table that Go's runtime keeps of its functions (pclntab), from Go 1.18 on. It outlasts
// stripping, and has names, lines, inlined calls and the sizes of frames.
#pragma once

#include "elf/binary.h"

// Its cursors borrow from the binary.
struct go_table {
	bool has_start_lines; // since Go 1.20, which also changed the record of an inlined call
	uint8_t instruction_unit;
	uint64_t function_count;
	uint64_t text; // the address that those of the functions count from
	struct cursor names, units, files, values, functions, function_data;
};

struct go_function {
	uint64_t start, size;
	const char *name;
	uint32_t line; // or 0
	bool is_first_frame, switches_stacks;
	// Offsets into the table's parts.
	uint32_t unit, frame_sizes, files, lines, inlined_indexes, inlined_calls;
};

// What the code at one address belongs to.
struct go_position {
	const char *file; // or NULL
	uint32_t line;
	// These are set only if the code was inlined.
	const char *inlined_name;
	uint32_t inlined_line; // where that function begins, or 0
	uint64_t call;	       // an address whose position is that of the call
};

// False if the binary has no such table.
bool go_table_open(const struct binary *binary, struct go_table *out);
bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out);
// Steps through all functions. `*index` starts at 0.
bool go_function_next(const struct go_table *table, uint64_t *index, struct go_function *out);
struct go_position go_position_at(const struct go_table *table, const struct go_function *function,
				  uint64_t address);
// How far the function has lowered the stack pointer at this address. Negative if it is unknown.
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address);
