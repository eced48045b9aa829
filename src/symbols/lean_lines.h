// Gives compiled Lean functions the file and line of their definitions. The C that Lean generates
// does not say which Lean line it comes from, so all of a function's code gets that one line.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// Runs after the symbols and any DWARF have been looked up.
void find_lean_lines(struct binary *binary, struct lookups *lookups);
