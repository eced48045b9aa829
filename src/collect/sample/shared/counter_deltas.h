// Turns the running totals that come with each sample into what was counted since the last one.
// The kernel keeps one set of totals for each thread on each CPU.
#pragma once

#include "base/map.h"
#include "pmu/sampling_group.h"

struct counter_values {
	uint64_t of[MAX_GROUP_EVENTS];
};

// Start with all zero.
struct counter_deltas {
	struct map by_thread_and_ring; // an index into `totals`, plus one
	ARRAY(struct counter_values) totals;
};

struct counter_values counter_deltas_next(struct counter_deltas *deltas, pid_t tid, uint32_t ring,
					  const struct counter_values *totals);
// For a new thread, whose id may have been another's.
void counter_deltas_restart(struct counter_deltas *deltas, pid_t tid, size_t ring_count);
void counter_deltas_release(struct counter_deltas *deltas);
