// Top-down analysis, level 1: what became of the core's issue slots.
#pragma once

#include "pmu/trial.h"

enum slot_use {
	SLOTS_RETIRING,
	SLOTS_BAD_SPECULATION,
	SLOTS_FRONTEND,
	SLOTS_BACKEND,
	SLOTS_SIBLING, // only if the plan has it
	SLOT_USE_COUNT,
};

enum { TOPDOWN_MAX_EVENTS = 7, TOPDOWN_MAX_COUNTERS = 2 * (TOPDOWN_MAX_EVENTS - 1) };

struct topdown_plan {
	const struct topdown_method *method;
	const struct core *core;
	unsigned slots;
	bool has_sibling;
	enum cpu_modes modes;
	// The events of the formula.
	struct event_code codes[TOPDOWN_MAX_EVENTS];
	double scales[TOPDOWN_MAX_EVENTS];
	size_t event_count;
	// The counters to open, as indices of those events. Event 0 starts each group. There is one
	// group if the core has enough free counters, and otherwise several take turns.
	uint8_t counters[TOPDOWN_MAX_COUNTERS];
	size_t counter_count;
};

// Finds the formula and its events. False if this core has no such events.
bool topdown_choose(const struct machine *machine, const struct core_pmu *pmu,
		    struct topdown_plan *out);
// Finds the modes and the groups in which they run. Returns NULL, or why they cannot be counted.
const char *topdown_group(const struct machine *machine, const struct core_pmu *pmu,
			  trial_function *try, struct topdown_plan *plan);
// Takes one count for each of the plan's counters, and adds to `slots` what follows for the time in
// which the first group ran. Adds nothing, and returns false, if a group never ran.
bool topdown_add_slots(const struct topdown_plan *plan, const uint64_t *counts,
		       double slots[SLOT_USE_COUNT]);
