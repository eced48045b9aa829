// The metrics that the model of caches and branches adds to a count.
#pragma once

#include "recording/recording.h"
#include "recording/streams.h"

// They follow `instructions` and `iterations`. A row of the stream has at most COUNT_COLUMNS.
enum { FIRST_MODELLED_COLUMN = INSN_FIRST_METRIC + 2, COUNT_COLUMNS = FIRST_MODELLED_COLUMN + 13 };

// The first of them. An instruction is one cycle. These are KCachegrind's weights.
#define ESTIMATED_CYCLES "estimated_cycles"
enum { MISS_CYCLES = 10, LAST_MISS_CYCLES = 100 };

// Of the recording's metrics, counted from its first. An imported one has no `iterations`.
static inline bool is_modelled(const struct recording *rec, size_t metric)
{
	return (INSN_FIRST_METRIC + metric >= FIRST_MODELLED_COLUMN ||
		(metric && recording_fact(rec, FACT_IMPORTED))) &&
	       (recording_fact(rec, FACT_MODELLED_CACHES) ||
		recording_fact(rec, FACT_MODELLED_BRANCHES));
}

static inline bool is_miss_event(const char *name)
{
	static const char *const misses[] = { "I1mr", "D1mr", "D1mw", "ILmr",
					      "DLmr", "DLmw", "Bcm",  "Bim" };
	for (size_t i = 0; i < COUNT_OF(misses); i++)
		if (strcmp(name, misses[i]) == 0)
			return true;
	return false;
}

// The further columns of the count behind a roofline, which is never stored. The first three are
// the bytes to and from a level. The next two are the distance between an instruction's misses, if
// it is large, and at least how many bytes were fetched in such steps.
enum traffic_column {
	TRAFFIC_MIDDLE,
	TRAFFIC_LAST,
	TRAFFIC_MEMORY,
	TRAFFIC_STRIDE,
	TRAFFIC_STRIDED,
	TRAFFIC_RUNS, // of the instruction, that these stand for
	TRAFFIC_COLUMN_COUNT
};
