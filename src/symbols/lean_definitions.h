// Finds the lines of Lean definitions by their names.
//
// An .ilean file may be damaged, or older than its source. So a line counts only if the source has
// the definition at that very place.
#pragma once

#include "symbols/ilean.h"

struct lean_definition {
	const char *name; // as Lean prints it, with any `_private` prefix
	const char *file; // NULL while it is unknown
	uint32_t line;
	bool is_ambiguous;
};

struct lean_wish {
	uint32_t definition, next;
	bool is_local; // the definition would be a `let rec` inside the declaration
};

// Zero it, add names, and then search one module after another.
struct lean_definitions {
	ARRAY(struct lean_definition) list;
	struct intern_table texts;
	struct map by_name; // an index into `list`, plus one
	// Which definitions a declaration may answer: chains, by the hash of its name.
	ARRAY(struct lean_wish) wishes;
	struct map first_wish;
	struct ilean ilean;
};

// Returns the index in `list`, which is the same for the same name.
uint32_t lean_definitions_add(struct lean_definitions *definitions, const char *name);

// Reads a module's .ilean file. Returns whether it has any of the names.
bool lean_definitions_read(struct lean_definitions *definitions, const char *ilean_path);
// Then takes the lines that this source of the module bears out.
void lean_definitions_confirm(struct lean_definitions *definitions, const char *source_path,
			      const char *source);
void lean_definitions_release(struct lean_definitions *definitions);
