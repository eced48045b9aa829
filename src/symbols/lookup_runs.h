// Makes the lookups for a module's addresses.
//
// A count has an address for each instruction that ran. In a binary without lines, all addresses
// between two bounds of symbols, unwind entries or sections get the same answer, so one lookup
// stands for such a run. A search that knows other bounds calls lookups_cut() first.
#pragma once

#include "elf/binary.h"
#include "symbols/lookup.h"

// `addresses` must be filled. `binary` may be NULL.
void lookups_make(struct lookups *lookups, struct binary *binary);
