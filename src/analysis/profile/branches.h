// A call tree, top-down or inverted (from the leaves up), whose nodes are computed only when a view
// expands them.
#pragma once

#include "analysis/profile/tree.h"

struct branch {
	uint32_t label, parent, depth;
	uint32_t first_child, child_count; // adjacent in the list, costliest first
	uint64_t total, self, calls;
	bool is_recursive, is_grown;
	uint32_t node;			// top-down only: its node in `tree`
	ARRAY(struct climber) climbers; // inverted only; freed by branches_grow()
};

// Branch 0 is the whole profile.
struct branches {
	const struct tree *tree;
	bool is_inverted;
	ARRAY(struct branch) list;
};

// Borrows the tree, which must be a top-down one.
void branches_make(const struct tree *tree, bool is_inverted, struct branches *out);
// Computes a branch's children, and returns the branch. This may reallocate the list, which
// invalidates earlier pointers into it.
const struct branch *branches_grow(struct branches *branches, uint32_t id);
void branches_release(struct branches *branches);
