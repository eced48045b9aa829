// That the kernel opens a group of events does not mean that it ever counts. A trial finds out.
#pragma once

#include "pmu/event_code.h"
#include "pmu/machine.h"

enum { MAX_GROUP_EVENTS = 12 };

struct trial {
	const struct core_pmu *pmu; // whose cores to run on, or NULL
	struct event_code codes[MAX_GROUP_EVENTS];
	size_t count;
	enum cpu_modes modes;
	uint64_t period; // of the first event; 0 only counts
};

struct trial_result {
	int os_code;
	bool ran, interrupted;
	uint64_t per_second; // the first event's count in a busy loop
};

typedef struct trial_result trial_function(const struct trial *trial);

// Runs the group on the calling thread for a moment.
trial_function trial_run;
