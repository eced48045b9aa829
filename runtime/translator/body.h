// Writes the translation of one block's instructions.
#pragma once

#include "translator/source.h"

// What may come next in the cache.
enum sequel {
	NO_SEQUEL,
	RUNS_ON,     // the caller must write the block that follows, or a link to it
	RETURNS_HERE // the block that follows is likely to be returned to
};

enum sequel emit_body(uint32_t block, const struct source *source);

// The same for a call that runs on into a copy of `leaf`, unless it is indirect and leads
// elsewhere.
void emit_silent_call(uint32_t block, const struct source *source, uint64_t leaf, bool notes_stack);
// A block of that copy, without the jump that its last instruction makes. If `expected_return` is
// not 0, it fits 32 bits, and a return that finds another address leaves the cache.
void emit_silent_body(uint32_t block, const struct source *source, uint64_t expected_return);
// A block that leaves the cache with the target of its indirect call, before it makes that call.
void emit_probing_call(uint32_t block, const struct source *source);

// Whether it ends in a conditional jump to its own start, and is worth unrolling.
bool is_short_loop(const struct source *source);
// The body of such a block. It runs on where it would jump, and is counted only when it leaves.
void emit_early_round(uint32_t block, const struct source *source);
