// The loop that sees every call. It does what replay.c would, for the few sorts of event that make
// up nearly all, and only if the whole run is counted by function.
#pragma once

#include "collect/count/call_graph.h"

// It looks a little past `end`. Returns the first event that it leaves alone. *clock is the
// translator's, at the last event.
const struct wire_event *take_usual_events(struct call_graph *graph, uint64_t *clock,
					   const struct wire_event *event,
					   const struct wire_event *end);
