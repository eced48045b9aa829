// How long the single calls of each function took, with all that they called.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/profile.h"

#define DURATION_PRECISION "1.6%"
#define DURATIONS_CAVEAT                                                                                                                 \
	"Mean, Max, Median and p99 describe single calls, with all that they call. The last two are right to within " DURATION_PRECISION \
	"."

enum duration_measure {
	DURATION_MEAN,
	DURATION_MEDIAN,
	DURATION_P99,
	DURATION_MAX,
	DURATION_MEASURES
};

extern const char *const duration_names[DURATION_MEASURES];

// In the order of a table. A narrow terminal leaves out the last ones.
extern const struct duration_column {
	const char *title;
	enum duration_measure measure;
} duration_columns[DURATION_MEASURES];

struct durations {
	// False if no call was seen whole, or if one was suspended, as coroutines are.
	bool are_known;
	// The median and p99 are from a histogram, and right to within DURATION_PRECISION.
	uint64_t ns[DURATION_MEASURES];
};

// Measures the calls whose start passes the profile's filter. *out has an entry for each label, and
// is owned by the caller.
struct error *durations_load(const struct profile *profile, const struct labels *labels,
			     struct durations **out);
