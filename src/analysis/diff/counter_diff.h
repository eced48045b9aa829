// What changed between two recordings of counter totals.
#pragma once

#include "analysis/diff/matching.h"
#include "analysis/kinds/counter_table.h"
#include "analysis/profile/profile.h"

struct counter_change {
	const char *name;
	enum counter_unit unit;
	const struct counter_row *rows[SIDES]; // NULL on a side that did not count it
	bool is_comparable;		       // both counted it, and in the same way
	double change;
	// How far chance may move the change. It is unknown for single runs, unless they are exact.
	bool knows_noise;
	double noise;
};

struct counter_diff {
	const struct profile *profiles[SIDES];
	struct counter_table tables[SIDES];
	ARRAY(struct counter_change) changes;
	const struct counter_change *judged; // the steadiest measure of work, or NULL
	struct string_list warnings;
};

// Borrows the profiles. Release *out even if the call fails.
struct error *counter_diff_make(const struct profile *const profiles[SIDES],
				struct counter_diff *out);
void counter_diff_release(struct counter_diff *diff);

// Whether the judged counter fails the gate of gate.h.
bool counter_diff_exceeds(const struct counter_diff *diff, double limit_percent);
