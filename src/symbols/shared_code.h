// Linkers and compilers fold functions with identical code into one copy, which then has the
// symbols of all. No measurement can tell which of them was called, so its row names them all.
#pragma once

#include "base/buffer.h"
#include "elf/binary.h"
#include "symbols/lookup.h"

// Call it after symbols and scopes are found. Where code is shared, it makes `symbol` that of the
// function which the debug information describes, so that the name and the lines agree.
void find_shared_code(const struct binary *binary, struct lookups *lookups);

// Appends SHARED_CODE_MARK and the other functions' names, if the lookup's code is shared.
void add_shared_code_mark(struct buffer *out, const struct lookups *lookups,
			  const struct lookup *lookup, bool allow_lean);
