// The function whose return stops a flight recorder: finding it, and saying what became of it.
#pragma once

#include "base/nearest.h"
#include "collect/trace/tick_clock.h"
#include "collect/trace/traceable.h"
#include "collect/trace/tracer.h"

// Set `name`, and zero the rest.
struct trigger_search {
	const char *name;
	bool is_found;
	bool is_untraceable; // a function has this name, but is not instrumented
	struct nearest_names nearest;
};

// `traceable` may be NULL, if all functions can be traced.
void trigger_search_in(struct trigger_search *search, struct binary *binary,
		       const struct traceable *traceable);
// What to do about a trigger that was not found. The caller owns it.
char *trigger_search_advice(const struct trigger_search *search);
void trigger_search_release(struct trigger_search *search);

// Before the program starts.
void trigger_arm(struct flight_control *control, const struct tracer_options *options,
		 struct tick_clock clock);

static inline bool trigger_has_fired(const struct flight_control *control)
{
	return __atomic_load_n(&control->trigger_ticks, __ATOMIC_ACQUIRE);
}

// Records how long the call took that fired, or notes why none did. If no call of the trigger has
// returned, the search must have seen all files of the run. Without a trigger, it does nothing.
void trigger_describe(struct recording *rec, const struct flight_control *control,
		      struct tick_clock clock, const struct trigger_search *search);
