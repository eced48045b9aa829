// Writes the translation of one basic block, and calls the tools' hooks on the way.
#pragma once

#include "translator/engine/tool.h"

// What may come next in the cache.
enum fall_through {
	NO_FALL_THROUGH,
	FALLS_THROUGH, // the caller must write the block that follows, or a link to it
};

enum fall_through emit_body(uint32_t block, const struct basic_block *decoded);

// The code of the `instruction` and `memory_access` hooks.
void emit_instruction_probes(const struct probe *at);

// Like emit_body(), for a call that falls through into a copy of `leaf`, unless it is indirect and
// leads elsewhere.
void emit_inlined_call(uint32_t block, const struct basic_block *decoded, uint64_t leaf,
		       bool notes_stack);
// A block of that copy, without the jump that its last instruction makes. If `expected_return` is
// not 0, a return that finds another address leaves the cache.
void emit_inlined_body(uint32_t block, const struct basic_block *decoded, uint64_t expected_return);
// A block that leaves the cache with the target of its indirect call, before it makes that call.
void emit_first_call(uint32_t block, const struct basic_block *decoded);

// Whether it ends in a conditional jump to its own start, and is worth unrolling.
bool is_short_loop(const struct basic_block *decoded);
// The body of such a block. It falls through where it would jump, and has its probe where it
// leaves.
void emit_early_round(uint32_t block, const struct basic_block *decoded);
