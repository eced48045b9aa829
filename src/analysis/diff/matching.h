// Gives the functions of two recordings, perhaps of two builds, one list of labels.
#pragma once

#include "analysis/profile/labels.h"

enum side { OLD, NEW, SIDES };

struct matching {
	// Both sides have the same list of labels. A label's `function` is a row of the new
	// recording, or 0 if only the old one has the function.
	struct labels labels[SIDES];
	struct intern_table names;
};

void matching_make(const struct recording *const recs[SIDES], enum name_style names,
		   struct matching *out);
void matching_release(struct matching *matching);
