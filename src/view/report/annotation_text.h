// The text table of functions that a tag keeps as cg.TAG.annot.txt.
#pragma once

#include "analysis/profile/profile.h"
#include "base/output.h"

// Appends a text report of the costliest functions that together make up this share of the total.
struct error *annotation_write(const struct profile *profile, double threshold_percent,
			       struct output *out);
