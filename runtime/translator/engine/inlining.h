// Inlines calls of leaf functions: small ones without calls or loops, for which the hooks of a call
// and a return would cost several times the function itself. An indirect call gets a copy of its
// first target.
#pragma once

#include "translator/engine/body.h"

// In place of emit_body(), for a block that may end in such a call.
enum fall_through emit_body_or_inline(uint32_t block, const struct basic_block *decoded);
// For the next translation of the indirect call at this address.
void inlining_note_target(uint64_t call, uint64_t target);
