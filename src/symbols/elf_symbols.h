// Looks up the function that holds an address, without DWARF.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

enum { TABLE_HOLDERS = 3 };

// The files that may have symbol tables for a binary, borrowed from it. Some may be NULL.
void find_table_holders(struct binary *binary, struct binary *out[TABLE_HOLDERS]);

// Sets `symbol`, `start` and `size` from symbol tables, PLT stubs and unwind entries.
void find_elf_symbols(struct binary *binary, struct lookups *lookups);

bool binary_holds_lean(struct binary *binary);
