// Runs a program under the tracer runtime, and records its calls and allocations.
#pragma once

#include "base/output.h"
#include "collect/trace/function_filter.h"
#include "process/child.h"
#include "recording/recording.h"

struct tracer_options {
	struct function_filter filter;
	uint64_t min_duration_ns;
	bool traces_heap, main_thread_only;
	bool traces_mappings, keeps_addresses; // both need `traces_heap`
	bool drops_events; // when sear falls behind; otherwise the program waits
};

// Sets *child as soon as there is one, which the caller then owns. With `publish`, the output takes
// its name once the program runs.
struct error *trace_program(const struct tracer_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, bool publish,
			    struct child **child);
