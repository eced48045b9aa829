// The terminal UI.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/profile.h"
#include "symbols/source_search.h"

struct show_options {
	enum name_style names;
	struct source_search sources;
};

// Runs until the user leaves. The profile must be of a kind that has stacks.
struct error *show_profile(const struct profile *profile, const struct show_options *options);
