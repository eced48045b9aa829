// A call tree, from the roots down or from the leaves up, that grows as far as it is looked at.
#pragma once

#include "analysis/profile/tree.h"

struct branch {
	uint32_t label, parent, depth;
	uint32_t first_child, child_count; // they lie together, costliest first
	uint64_t total, self, calls;
	bool is_recursive, is_grown;
	uint32_t node;			// from the roots down
	ARRAY(struct climber) climbers; // from the leaves up, until it is grown
};

// Branch 0 is the whole profile.
struct branches {
	const struct tree *tree;
	bool is_inverted;
	ARRAY(struct branch) list;
};

// Borrows the tree, which runs from the roots down.
void branches_make(const struct tree *tree, bool is_inverted, struct branches *out);
// Finds a branch's children, and returns it. This moves the list.
const struct branch *branches_grow(struct branches *branches, uint32_t id);
void branches_release(struct branches *branches);
