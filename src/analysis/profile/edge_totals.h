// Total costs from call edges, for a count whose stacks cannot give them.
#pragma once

#include "analysis/profile/label_costs.h"

// Sets `total` and `is_bound` from the costs of instructions and of call edges.
void edge_totals_add(const struct profile *profile, const struct labels *labels,
		     struct label_cost *costs);
