// The commands of a Lean file, and its lines.
//
// Only Lean can parse Lean, as a file may add to the grammar. But the keywords of declarations are
// reserved, and any other command starts a line that is indented no further than the one before.
#pragma once

#include <stdbool.h>

#include "base/intern.h"

struct lean_command {
	uint32_t start; // the position of its first byte, which may be in a doc comment
	uint32_t line;	// of its keyword, from 1
	uint32_t name;	// in `names`: the full name of what it declares, or else its keyword
	bool is_named;
};

struct lean_outline {
	ARRAY(struct lean_command) commands; // in order
	ARRAY(uint32_t) line_starts;
	struct intern_table names;
	struct map is_namespace; // by name: the file opens it with `namespace`
};

// The text must be followed by a NUL, and be shorter than 4 GB.
void lean_outline_make(const char *text, size_t size, struct lean_outline *out);
// NULL if the position lies before the first.
const struct lean_command *lean_outline_command_at(const struct lean_outline *outline,
						   uint32_t position);
uint32_t lean_outline_line_at(const struct lean_outline *outline, uint32_t position);
void lean_outline_release(struct lean_outline *outline);
