// Names, lines and inlined calls of Go code that has no DWARF.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// Fills in the lookups that have no line yet.
void find_go_symbols(const struct binary *binary, struct lookups *lookups);
