// Who calls whom, between labels. Inlined code counts as a call without a call count.
#pragma once

#include "analysis/profile/label_costs.h"

struct arc {
	uint32_t caller, callee;
	uint64_t calls;
	uint64_t share;	    // of the callee's total; the shares of its callers add up to that
	uint64_t inclusive; // spent while such a call was open; more than the share under recursion
	bool has_calls;
	bool share_is_bound, inclusive_is_bound;
};

struct call_graph {
	struct arc *items;
	size_t count, capacity;
};

// `costs` are those of the same labels.
void call_graph_make(const struct profile *profile, const struct labels *labels,
		     const struct label_cost *costs, struct call_graph *out);
