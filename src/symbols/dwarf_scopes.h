// Looks up functions, inlined calls and source lines in DWARF.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// Sets `scope`, files and lines from DWARF, if there is any. Call it after find_elf_symbols().
void find_dwarf_scopes(struct binary *binary, struct lookups *lookups);
