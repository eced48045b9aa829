// Looks up the function that holds an address, without DWARF.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// Sets `symbol`, `start` and `size` from symbol tables, PLT stubs and unwind entries.
void find_elf_symbols(struct binary *binary, struct lookups *lookups);

bool binary_holds_lean(struct binary *binary);
