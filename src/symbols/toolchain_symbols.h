// Names the functions that a stripped Lean toolchain has no symbols for.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// Sets `symbol`, `start` and `size` of the lookups that have no symbol yet.
void find_toolchain_symbols(struct binary *binary, struct lookups *lookups);
