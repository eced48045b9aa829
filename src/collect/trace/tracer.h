// Runs a program under the tracer runtime or the translator, and records its calls and allocations.
#pragma once

#include "base/output.h"
#include "collect/trace/function_filter.h"
#include "process/child.h"
#include "recording/recording.h"

enum trace_engine { ENGINE_SLEDS, ENGINE_TRANSLATED, TRACE_ENGINE_COUNT };
extern const char *const trace_engine_names[TRACE_ENGINE_COUNT];

struct tracer_options {
	enum trace_engine engine;
	struct function_filter filter;
	uint64_t min_duration_ns;
	bool traces_heap, main_thread_only;
	bool traces_mappings, keeps_addresses; // both need `traces_heap`
	bool skips_calls;		       // the translator then traces only the heap
	bool chooses_engine;		       // the user has named none
	bool drops_events; // when sear falls behind; otherwise the program waits
	// Of a flight recorder, or 0. The filter has its trigger.
	uint64_t last_calls, slower_than_ns;
	// Called once the trigger has fired and the calls are written, if the program still runs.
	void (*announce_trigger)(const struct recording *rec);
};

// Sets *child as soon as there is one, which the caller then owns. With `publish`, the output takes
// its name once the program runs.
struct error *trace_program(const struct tracer_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, bool publish,
			    struct child **child);
// The same for ENGINE_TRANSLATED, which drops no events.
struct error *trace_translated_program(const struct tracer_options *options,
				       const struct launch *launch, struct recording *rec,
				       struct output *out, bool publish, struct child **child);
