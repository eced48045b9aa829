// The groups of counters behind a top-down analysis, for each kind of core.
#pragma once

#include "pmu/counter.h"
#include "pmu/topdown.h"

struct slot_counters {
	struct topdown_plan plans[MAX_CORE_PMUS];
	int fds[MAX_CORE_PMUS][TOPDOWN_MAX_COUNTERS];
	size_t open_counts[MAX_CORE_PMUS];
	bool covers_all_cores, has_sibling;
};

// The counters count from the next exec of `pid`. Close them even if this fails.
struct error *slot_counters_open(const struct machine *machine, pid_t pid,
				 struct slot_counters *out);
void slot_counters_read(const struct slot_counters *counters, struct reading out[SLOT_USE_COUNT]);
void slot_counters_close(struct slot_counters *counters);
