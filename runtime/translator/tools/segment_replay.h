// Works out the fewest tests that show a segment to hit in the caches, for access_replay.h.
#pragma once

#include "translator/tools/segments.h"

// Returns its piece, or 0. `decoded` is NULL for a segment without instructions.
uint32_t segment_add_replay(const struct segment *segment, const struct basic_block *decoded);
