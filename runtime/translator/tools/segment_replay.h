// Works out the fewest tests that show a segment to hit in the caches, for access_replay.h.
#pragma once

#include "translator/tools/segments.h"

// `decoded` is NULL for a segment without instructions.
void segment_add_replay(const struct segment *segment, const struct basic_block *decoded);
