// Decides what the pieces of access_replay.h do. A piece is written once a segment is hot, for the
// records that follow it in the log at that moment, as those are likely to follow it again.
#pragma once

#include "translator/tools/segments.h"

struct piece {
	uint32_t code; // for a thread's `pieces`
	uint32_t length;
	uint32_t segments[]; // of its records
};

void pieces_start(replay_handler *handler);
// One that starts with this record's segment, or NULL. The log must end with LAST_SEGMENT. All
// threads share their pieces, and this takes the translator's lock.
const struct piece *piece_for(const uint64_t *record);
