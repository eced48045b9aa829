// The further columns of a recording, such as cycles or rep iterations, for each location.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/selection.h"

// For a kind's complete(): adds the stream's metric columns to the profile, skipping the first
// `first` of them.
struct error *metrics_load(struct profile *profile, const struct selection *selection,
			   enum stream_id stream, size_t first);

// NULL if the profile has none of that name.
const struct metric *metric_named(const struct profile *profile, const char *name);

// The cost of each instruction itself, owned by the caller.
uint64_t *profile_location_costs(const struct profile *profile);

// Sums values that are indexed by location into one for each label, by each location's innermost
// frame. The caller owns the result.
uint64_t *sum_by_label(const struct recording *rec, const struct labels *labels,
		       const uint64_t *by_location);
