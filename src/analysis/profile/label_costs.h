// What each function, line or module costs by itself, and with all that it calls.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/profile.h"

struct label_cost {
	uint64_t self, total; // recursion counts once
	uint64_t calls;
	bool has_calls; // false if the kind has no calls, or for code that exists only inlined
	// The total is an upper bound: edges cannot tell how often such code ran inside itself.
	bool is_bound;
};

// One for each label, owned by the caller. The labels must be by function, line or module.
struct label_cost *label_costs_make(const struct profile *profile, const struct labels *labels);
