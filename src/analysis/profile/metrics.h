// The further columns of a recording, such as cycles or rep iterations, for each location.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/selection.h"

// For a kind's complete(): adds a metric for each of the stream's, from number `first` on.
struct error *metrics_load(struct profile *profile, const struct selection *selection,
			   enum stream_id stream, size_t first);

// NULL if the profile has none of that name.
const struct metric *metric_named(const struct profile *profile, const char *name);

// The cost of each instruction itself, owned by the caller.
uint64_t *profile_location_costs(const struct profile *profile);

// Adds values by location up by the label of their innermost frame. Owned by the caller.
uint64_t *sum_by_label(const struct recording *rec, const struct labels *labels,
		       const uint64_t *by_location);
