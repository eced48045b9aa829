// The two events of a call cost several times what a small function does. Where no calling contexts
// are kept, a call of one without calls and loops gets a copy of it instead, whose counters tell
// the same.
#pragma once

#include "translator/source.h"

// Writes the block and that copy, which runs on into what follows the call. Returns false if the
// block does not end in such a call.
bool emit_call_of_leaf(uint32_t block, const struct source *source);
