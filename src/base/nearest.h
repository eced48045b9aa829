// The few names that are nearest to a mistyped one.
#pragma once

#include <stddef.h>

enum { NEAREST_NAMES = 3 };

// A zeroed one is empty. The nearest comes first, and unused places have no name.
struct nearest_names {
	struct near_name {
		char *name;
		size_t distance;
	} best[NEAREST_NAMES];
};

// Keeps a copy of the name if it is among the nearest so far.
void nearest_names_offer(struct nearest_names *nearest, const char *name, size_t distance);
void nearest_names_release(struct nearest_names *nearest);
