// Turns the program's code into blocks in the cache. The translator's lock must be held.
#pragma once

#include "translator/blocks.h"
#include "translator/links.h"

// The block at this address, with that entrance. It is 0 if nothing there can run, or if
// the process is detaching.
uint32_t translate(uint64_t address, enum entrance entrance);

// Whether coming in this way is an event.
static inline bool entrance_is_logged(enum entrance entrance, uint32_t block)
{
	return entrance == FROM_CALL || entrance == DIRECT_LOGGED ||
	       (entrance != DIRECT && blocks[block].starts_function);
}

// A return to the start of a function enters it as a jump does.
#define RETURN_TO_FUNCTION_SITE wire_site(WIRE_JUMP, 0, 0)
