// Says which source function a DWARF entry is a copy of, so that all copies of one function get one
// row and no two functions share a row. Together, the name, file and line of a scope tell them
// apart.
#pragma once

#include "symbols/cxx_names.h"

struct definition {
	const char *symbol, *name, *file; // as in struct scope
	uint32_t line;
	bool line_is_inferred;
	const void *entry;
};

// Start with all zero but `namer.reader`.
struct definitions {
	struct cxx_namer namer;

	// Those of the current unit. The map gives an index plus one.
	ARRAY(struct definition) list;
	struct map of_origin;

	struct map demangled; // from the hash of a symbol to an index of `names`, plus one
	ARRAY(const char *) names;
	struct map namesakes, numbers; // see number_namesake()
	// From the hash of a name and a place in the source to an index of `placed`, plus one.
	struct map placed_at;
	ARRAY(struct definition) placed;
};

void definitions_release(struct definitions *definitions);

// The index in `list` for a function or an inlined call.
uint32_t definition_of(struct definitions *definitions, Dwarf_Die *entry);
// Gives a file and a line to those of the list that have none, as with line tables only.
void definitions_infer_places(struct definitions *definitions);
// Call it before the reader leaves its unit.
void definitions_leave_unit(struct definitions *definitions);
