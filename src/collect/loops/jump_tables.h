// Reads the tables that compilers make of a `switch`.
#pragma once

#include "collect/loops/executed_code.h"
#include "elf/binary.h"

// Adds `table_links` for the instructions from `first` to the last one, which are of this binary.
// The end of a table may not be known, so some links may be false.
void jump_tables_read(struct executed_code *code, uint32_t first, const struct binary *binary);
