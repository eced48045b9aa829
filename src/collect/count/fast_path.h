// The fast path of a replay. It does what replay.c would for plain calls, returns and tail calls,
// which are nearly all events, and only if the whole run is counted by function.
#pragma once

#include "collect/count/thread_graph.h"

// Returns the first event that it leaves alone. *counter is the thread's instruction counter at the
// last event taken.
const struct wire_event *fast_path_take_events(struct thread_graph *graph, uint64_t *counter,
					       const struct wire_event *event,
					       const struct wire_event *end);
