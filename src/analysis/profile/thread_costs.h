// The cost of each pair of a thread and a stack, for formats that have no time.
#pragma once

#include "analysis/profile/profile.h"

struct thread_cost {
	uint32_t thread, stack;
	uint64_t cost;
};

struct thread_costs {
	struct thread_cost *items;
	size_t count, capacity;
};

// If `renumbered` is given, each stack counts as the stack renumbered[stack]. Without `by_thread`,
// all costs count under thread 0.
struct error *thread_costs_load(const struct recording_file *file, const struct filter *filter,
				const uint32_t *renumbered, bool by_thread,
				struct thread_costs *out);
