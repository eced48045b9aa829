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
// The same for the call of a leaf and for its copy, without the jump that its last instruction
// makes. A leaf that may change its return address has `expected_return`, which fits 32 bits, and
// leaves the cache if it finds another.
void emit_silent_body(uint32_t block, const struct source *source, uint64_t expected_return);

// Whether it ends in a conditional jump to its own start, and is worth unrolling.
bool is_short_loop(const struct source *source);
// The body of such a block. It runs on where it would jump, and is counted only when it leaves.
void emit_early_round(uint32_t block, const struct source *source);
