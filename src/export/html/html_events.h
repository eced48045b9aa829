// The costs of a recording in equal steps of time, few enough for a page.
#pragma once

#include "analysis/profile/profile.h"

struct page_event {
	uint32_t node;
	uint16_t lane, step;
	uint64_t cost;
};

struct page_events {
	ARRAY(struct page_event) list; // by node
	struct string_list lanes;      // the costliest threads, and then one for the rest
	uint16_t *lane_of;	       // by thread
	uint64_t start_ns, step_ns;
	uint32_t steps;
	uint64_t period_ns; // of the samples, or 0
	uint32_t own_lanes; // how many of the lanes hold one thread each
};

// Stacks count under their entry in `node_of_stack`. Release *out even if the call fails.
struct error *page_events_load(const struct profile *profile, const uint32_t *node_of_stack,
			       size_t node_count, struct page_events *out);
void page_events_release(struct page_events *events);
