// The streams of events. Each has the fixed columns listed here; those that take metrics have one
// more column for each `metric` fact of the recording, named after it.
#pragma once

#include "recording/tables.h"

enum stream_id {
	STREAM_SAMPLES,
	STREAM_CALLS,
	STREAM_ALLOCATIONS,
	STREAM_INSTRUCTIONS,
	STREAM_COUNTERS,
	STREAM_LOOPS,
	STREAM_EDGES,
	STREAM_CONTEXTS,
	STREAM_WORK,
	STREAM_NESTING,
	STREAM_EDGE_METRICS,
	STREAM_COUNT,
};

enum sample_column { SAMPLE_TIME, SAMPLE_THREAD, SAMPLE_STACK, SAMPLE_FIRST_METRIC };
enum instruction_column { INSN_THREAD, INSN_STACK, INSN_CALLS, INSN_FIRST_METRIC };
enum edge_column {
	EDGE_THREAD,
	EDGE_SITE,
	EDGE_CALLEE,
	EDGE_CALLS,
	EDGE_INCLUSIVE,
	EDGE_OUTERMOST
};
// The first three are those of an edge.
enum edge_metrics_column { EDGE_IS_NESTED = EDGE_CALLEE + 1, EDGE_FIRST_METRIC };
enum context_column { CONTEXT_THREAD, CONTEXT_STACK, CONTEXT_CALLS, CONTEXT_SELF };
enum loop_column {
	LOOP_THREAD,
	LOOP_LOCATION,
	LOOP_ENTRY_COUNT,
	LOOP_TRIP_COUNT,
	LOOP_FIRST_METRIC
};
enum work_column { WORK_LOCATION, WORK_NAME, WORK_VALUE };
enum nesting_column { NESTING_LOCATION, NESTING_PARENT };

struct stream_column {
	const char *name;
	enum encoding encoding;
	enum table_id refers_to;
};

struct stream {
	char tag[5];
	bool takes_metrics;
	struct stream_column columns[TABLE_MAX_FIELDS + 1]; // ends with a zeroed one
};

extern const struct stream streams[STREAM_COUNT];

// Lists all columns of a stream in this recording and returns their number.
size_t stream_columns(const struct recording *rec, enum stream_id id,
		      struct stream_column out[CHUNK_MAX_COLUMNS]);
