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
