// What each function, line or module costs by itself, and with all that it calls.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/summary.h"

struct label_cost {
	uint64_t self, total; // recursion counts once
	uint64_t calls;
	bool has_calls; // false if the kind has no calls, or for code that exists only inlined
	// The total is an upper bound: edges cannot tell how often such code ran inside itself.
	bool is_bound;
	bool lacks_total; // `total` is then only the least that it can be, and must not be shown
	// A function that was called in some places and inlined in others. Only these parts of its
	// costs belong to its calls.
	bool is_partly_inlined;
	uint64_t self_in_calls, total_in_calls;
};

// One for each label, owned by the caller. The labels must be by function, line or module.
struct label_cost *label_costs_make(const struct profile *profile, const struct labels *labels);
// The total as a share of the profile's, marked if it is a bound; "?" if it is unknown.
struct percent_text label_total_share(const struct label_cost *cost, const struct profile *profile);
bool label_costs_have_partly_inlined(const struct label_cost *costs, const struct labels *labels);
