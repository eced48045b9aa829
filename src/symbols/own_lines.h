// With line tables only, DWARF gives an inlined function a short name, and no file or line. This
// finds where in the source its code is, from all its copies in a unit.
#pragma once

#include "symbols/dwarf_reader.h"

struct own_line {
	uint32_t function;
	const char *file;
	uint32_t line, column;
};

struct own_lines {
	struct own_line *items;
	size_t count, capacity;
};

// `wanted` maps the addresses of entries to numbers for `function`. The result is sorted by that
// and then by place. It has the lines of only one file for each function: the one with the most.
void find_own_lines(struct dwarf_reader *reader, const struct map *wanted, struct own_lines *out);
