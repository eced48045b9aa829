// The totals of counters over one or more runs, and perhaps one more under the translator.
#pragma once

#include "workflow/record.h"

struct stat_settings {
	const char *events; // a list with commas, or NULL for the usual ones
	uint64_t runs;
	bool topdown, exact;
	uint64_t duration_ns; // of an attachment, or 0
};

// Its options are a struct stat_settings.
collector_function stat_collector;
