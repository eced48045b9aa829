// Call trees over labels. Node 0 is above all roots, and parents come before their children.
#pragma once

#include "analysis/profile/wrappers.h"

struct tree_node {
	uint32_t parent, label;
	uint32_t first_child, next_sibling; // costliest first; 0 ends a list
	uint64_t self, total;
	bool recursive; // stands for a run of calls to itself
};

struct tree {
	ARRAY(struct tree_node) nodes;
	ARRAY(uint64_t) calls; // by node, if the kind has calls; it may be shorter than `nodes`
	struct map children;   // only while it is being built
};

static inline uint64_t tree_calls(const struct tree *tree, uint32_t node)
{
	return node < tree->calls.count ? tree->calls.items[node] : 0;
}

// Builds the tree of the profile's stacks, with inline frames expanded. With `merge_recursion`, a
// label that calls itself stays one node. If `node_of_stack` is given, it receives an entry for
// each stack, owned by the caller.
void tree_top_down(const struct profile *profile, const struct labels *labels, bool merge_recursion,
		   struct tree *out, uint32_t **node_of_stack);

// The same with recursion merged, and with Lean's phases as roots beside its declarations.
void tree_with_phases(const struct profile *profile, const struct labels *labels, struct tree *out,
		      uint32_t **node_of_stack);

// The tree that people read: that with phases, in which a wrapper's own cost goes to its caller. A
// wrapper without a caller stays.
void tree_without_wrappers(const struct profile *profile, const struct labels *labels,
			   const struct wrappers *wrappers, struct tree *out);

// Each label is a root with its self cost.
void tree_of_self_costs(const struct profile *profile, const struct labels *labels,
			struct tree *out);

// Turns a top-down tree round: the roots are the `wanted` labels, and children are callers. Each
// stack counts once, at its innermost wanted frame. Callers that are too far away become LABEL_CUT.
void tree_callers(const struct tree *top_down, const bool *wanted, bool direct_only,
		  struct tree *out);

// To build another tree: add node 0, then children and their own costs. tree_finish() then sums the
// totals and links the nodes that have any cost.
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label);
void tree_finish(struct tree *tree);

void tree_release(struct tree *tree);

// The next node in depth-first order, or 0. It updates `depth`, which is 1 at a root.
uint32_t tree_next(const struct tree *tree, uint32_t node, bool enter_children, size_t *depth);
