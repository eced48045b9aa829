// The two events of a call cost several times what a small function does. Where no calling contexts
// are kept, a call of one without calls and loops gets a copy of it instead, whose counters tell
// the same. An indirect call gets a copy of its first target.
#pragma once

#include "translator/body.h"

// In place of emit_body(), for a block that may end in such a call.
enum sequel emit_body_with_leaf(uint32_t block, const struct source *source);
// For the next translation of the indirect call at this address.
void leaves_note_target(uint64_t call, uint64_t target);
