// Estimates the own costs of a tree's nodes from sums of them that are known, by iterative
// proportional fitting: each set of nodes in turn is scaled to its sum, again and again.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

// Nodes are in depth-first order, so those of a subtree lie side by side.
struct node_range {
	uint32_t start, end;
	uint32_t next; // in the same set, plus one; or 0
};

struct node_set {
	uint64_t sum;
	uint32_t first_range; // plus one; or 0
};

struct node_sets {
	struct node_set *items;
	size_t count, capacity;
};

struct tree_fit {
	double *costs; // by node. They start as guesses, and one that is 0 stays so
	ARRAY(struct node_range) ranges;
	struct node_sets of_nodes;    // each node is in one of these at most
	struct node_sets of_subtrees; // inner ones should come last
};

void tree_fit_add_range(struct tree_fit *fit, struct node_set *set, uint32_t start, uint32_t end);
double tree_fit_sum(const struct tree_fit *fit, const struct node_set *set);
// Afterwards no set has more than its sum. It has less if the sums cannot all be met.
void tree_fit_solve(struct tree_fit *fit);
void tree_fit_release(struct tree_fit *fit);
