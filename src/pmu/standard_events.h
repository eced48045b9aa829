// The events that have one name on every CPU.
#pragma once

#include <stdbool.h>

#include "pmu/event.h"

// An event of Arm's architecture or of Apple's cores, by its name in sysfs. A NULL description is
// the standard one.
struct arm_event {
	const char *name, *description;
};

struct standard_event {
	const char *name;
	const char *alias; // another of perf's names for it, or NULL
	uint32_t type, config;
	const char *description;
	uint64_t period;	// between samples at the default rate; 0 if it keeps pace with time
	bool needs_kernel_mode; // it happens in the kernel, and reads 0 in user mode alone
	struct arm_event on_arm[4]; // the best first
};

// Ends with a zeroed one.
extern const struct standard_event standard_events[];

// Ignores letter case, and takes - and _ as the same character.
bool event_names_equal(const char *a, const char *b);
const struct standard_event *standard_event_named(const char *name);
