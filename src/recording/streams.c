#include "recording/streams.h"

#define COLUMN(name, encoding, target) { name, ENCODING_##encoding, TABLE_##target }
#define NUMBER(name) COLUMN(name, PLAIN, NONE)
#define TIME COLUMN("time_ns", DELTA, NONE)
#define THREAD COLUMN("thread", PLAIN, THREADS)
#define STACK COLUMN("stack", DELTA, STACKS)

const struct stream streams[STREAM_COUNT] = {
	[STREAM_SAMPLES] = { "SMPL", true, { TIME, THREAD, STACK } },
	[STREAM_CALLS] = { "CALL",
			   false,
			   { TIME, COLUMN("thread", DELTA, THREADS),
			     COLUMN("step", PLAIN, STACKS) } },
	[STREAM_ALLOCATIONS] = { "ALOC",
				 false,
				 { TIME, THREAD, STACK, COLUMN("address", DELTA, NONE),
				   NUMBER("size"), NUMBER("event"), NUMBER("age_ns") } },
	[STREAM_INSTRUCTIONS] = { "INSN", true, { THREAD, STACK, NUMBER("calls") } },
	[STREAM_COUNTERS] = { "CNTR",
			      false,
			      { COLUMN("name", PLAIN, STRINGS), COLUMN("source", PLAIN, STRINGS),
				NUMBER("run"), NUMBER("value"), NUMBER("enabled_ns"),
				NUMBER("running_ns") } },
	[STREAM_LOOPS] = { "LOOP",
			   true,
			   { THREAD, COLUMN("location", DELTA, LOCATIONS), NUMBER("entries"),
			     NUMBER("trips") } },
	[STREAM_EDGES] = { "EDGE",
			   false,
			   { THREAD, COLUMN("site", DELTA, LOCATIONS),
			     COLUMN("callee", PLAIN, LOCATIONS), NUMBER("calls"),
			     NUMBER("inclusive"), NUMBER("outermost") } },
	[STREAM_CONTEXTS] = { "CTXT", false, { THREAD, STACK, NUMBER("calls"), NUMBER("self") } },
	[STREAM_WORK] = { "WORK",
			  false,
			  { COLUMN("location", DELTA, LOCATIONS), COLUMN("name", PLAIN, STRINGS),
			    NUMBER("value") } },
	[STREAM_NESTING] = { "NEST",
			     false,
			     { COLUMN("location", DELTA, LOCATIONS),
			       COLUMN("parent", DELTA, LOCATIONS) } },
	[STREAM_EDGE_METRICS] = { "EMET",
				  true,
				  { THREAD, COLUMN("site", DELTA, LOCATIONS),
				    COLUMN("callee", PLAIN, LOCATIONS), NUMBER("nested") } },
};

size_t stream_columns(const struct recording *rec, enum stream_id id,
		      struct stream_column out[CHUNK_MAX_COLUMNS])
{
	size_t count = 0;
	for (; streams[id].columns[count].name; count++)
		out[count] = streams[id].columns[count];
	size_t position = 0;
	while (streams[id].takes_metrics && count < CHUNK_MAX_COLUMNS) {
		const char *metric = recording_next_fact(rec, FACT_METRIC, &position);
		if (!metric)
			break;
		out[count++] = (struct stream_column)NUMBER(metric);
	}
	return count;
}
