#include "collect/trace/method.h"

const char *const trace_engine_names[TRACE_ENGINE_COUNT] = { "sleds", "translator" };

void describe_trace_method(struct recording *rec, const struct tracer_options *options)
{
	recording_add_fact(rec, FACT_KIND, "trace");
	recording_add_fact(rec, FACT_METRIC, "nanoseconds");
	recording_set_number(rec, FACT_HEAP_TRACED, options->traces_heap);
	if (options->traces_heap) {
		recording_set_number(rec, FACT_HEAP_CLASSIFIED, true);
		recording_set_number(rec, FACT_MAPPINGS_TRACED, options->traces_mappings);
	}
	recording_set_number(rec, FACT_MAIN_THREAD_ONLY, options->main_thread_only);
	recording_set_number(rec, FACT_MIN_DURATION_NS, options->min_duration_ns);
	recording_set_number(rec, FACT_FILTER_DIGEST, options->filter.digest);
	// Without this fact the engine is that of sleds, as in the recordings of every release.
	if (options->engine != ENGINE_SLEDS)
		recording_add_fact(rec, FACT_ENGINE, trace_engine_names[options->engine]);
	if (options->last_calls)
		recording_set_number(rec, FACT_LAST_CALLS, options->last_calls);
	if (options->filter.trigger)
		recording_add_fact(rec, FACT_TRIGGER, options->filter.trigger);
#if defined(__x86_64__)
	AUTO_BUFFER struct buffer sources = { 0 };
	if (!buffer_read_file(
		    &sources,
		    "/sys/devices/system/clocksource/clocksource0/available_clocksource") &&
	    !strstr(buffer_text(&sources), "tsc"))
		recording_add_note(
			rec, "The kernel does not trust this CPU's clock, so times may be wrong.");
#endif
}

void describe_call_cost(struct recording *rec, struct tick_clock clock, uint64_t cost_ticks)
{
	uint64_t cost_ns = tick_clock_span_ns(clock, cost_ticks);
	recording_set_number(rec, FACT_CALL_COST_NS,
			     (cost_ns + TRACE_COST_CALLS / 2) / TRACE_COST_CALLS);
}
