// The strongly connected components of a directed graph.
#pragma once

#include <stdint.h>

#include "base/array.h"

struct link {
	uint32_t from, to;
	uint64_t runs;
};

struct links {
	struct link *items;
	size_t count, capacity;
};

// Returns a component for each node, which the caller frees. They are numbered from 1, and no link
// leads to a higher number than it comes from.
uint32_t *components_find(uint32_t node_count, const struct links *links);
