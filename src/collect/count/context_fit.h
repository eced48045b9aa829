// Makes a tree whose costs were sampled agree with the exact counts.
//
// A function that has one caller, which has one caller and so on, has one context. The edges from
// it give the totals and calls of its children exactly. Only below a function with several contexts
// is a total shared out by the samples.
#pragma once

#include "collect/count/context_tree.h"

// Afterwards all costs are in `self`, and add up to the total. A number of calls that is not known
// is 0. Returns the sum of the costs that were shared out.
uint64_t context_tree_fit(struct context_tree *tree, const struct thread_counts *counts,
			  uint64_t tolerance);
