// Top-down analysis, level 1: what became of the core's issue slots.
#pragma once

#include "pmu/event_code.h"
#include "pmu/machine.h"

enum slot_use {
	SLOTS_RETIRING,
	SLOTS_BAD_SPECULATION,
	SLOTS_FRONTEND,
	SLOTS_BACKEND,
	SLOTS_SIBLING, // AMD only
	SLOT_USE_COUNT,
};

enum { TOPDOWN_MAX_EVENTS = 7 };

// One group of events, so that all cover the same time.
struct topdown_plan {
	const struct topdown_method *method;
	const struct core *core;
	unsigned slots;
	struct event_code codes[TOPDOWN_MAX_EVENTS];
	double scales[TOPDOWN_MAX_EVENTS];
	size_t count;
};

// False if this core has no such events.
bool topdown_choose(const struct machine *machine, const struct core_pmu *pmu,
		    struct topdown_plan *out);
// Adds to `slots` what follows from one count for each of the plan's events.
void topdown_add_slots(const struct topdown_plan *plan, const uint64_t *counts,
		       double slots[SLOT_USE_COUNT]);
