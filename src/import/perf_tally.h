// How many samples each event of a perf recording has, in perf.data or in the text of perf script.
#pragma once

#include "base/buffer.h"
#include "recording/recording.h"

struct tally {
	text_id name;
	uint32_t column; // of the stream, for its periods; 0 if it has none
	uint64_t samples, periods;
};

struct tallies {
	struct tally *items;
	size_t count, capacity;
};

// Names at most `most` of the events that have samples, with a note if there are several. Returns
// the last of those events, or NULL, and how many they are in *used.
const struct tally *tallies_describe(const struct tallies *tallies, size_t most,
				     struct recording *rec, size_t *used);
// For a single event whose samples have different periods.
void tally_note_unweighted(const struct tally *tally, struct recording *rec);
