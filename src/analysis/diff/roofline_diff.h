// What changed between two roofline recordings, with their loops matched in pairs.
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/roofline/roofline.h"

struct loop_pair {
	const struct loop_row *loops[SIDES]; // one may be NULL
	size_t order;			     // by name and line
};

struct roofline_diff {
	struct roofline sides[SIDES];
	ARRAY(struct loop_pair) pairs; // the longest first
	double seconds[SIDES];	       // of all loops
	double noise;		       // in the difference between the two sides' seconds
	struct string_list warnings;
};

// Release *out even if the call fails.
struct error *roofline_diff_make(const struct profile *const profiles[SIDES],
				 struct roofline_diff *out);
void roofline_diff_release(struct roofline_diff *diff);

// Whether the loop was timed on both sides, and the times differ by more than their noise.
bool loop_pair_differs(const struct loop_pair *pair);
// Whether the time of all loops fails the gate of gate.h.
bool roofline_diff_exceeds(const struct roofline_diff *diff, double limit_percent);
