// Marks the code in Lean's runtime that runs only to copy an array or a string that is shared.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// Such code becomes an inlined call of SHARED_ARRAY_COPY or SHARED_STRING_COPY. Runs after the
// symbols and any DWARF have been looked up.
void find_lean_copies(const struct binary *binary, struct lookups *lookups);
