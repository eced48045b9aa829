// Turns the program's code into blocks in the cache. The translator's lock must be held.
#pragma once

#include "translator/engine/blocks.h"
#include "translator/engine/links.h"

// The block at this address, with an entry stub of that kind. It is 0 if nothing there can run, or
// if the process is detaching.
uint32_t translate(uint64_t address, enum entry_kind kind);

// Whether tools hear of a thread that comes in this way.
static inline bool enters_function(enum entry_kind kind, uint32_t block)
{
	return kind == FROM_CALL || kind == DIRECT_ENTRY ||
	       (kind != DIRECT && blocks[block].starts_function);
}
