// Lean calls a closure through two wrappers, `<apply/N>` and then `f [boxed]`. They make up half of
// all frames, so flame graphs and trees leave them out.
#pragma once

#include "analysis/profile/labels.h"
#include "analysis/profile/profile.h"

#define WRAPPERS_CAVEAT \
	"Lean's wrappers around closure calls are left out; --show-wrappers keeps them."

// Start with a zeroed one. It stays so if nothing is to be left out.
struct wrappers {
	bool *is_left_out; // by label
	// The C compiler may have inlined `f` into `f [boxed]`, which is then all that a stack has
	// of `f`. Such a frame stays, as `f`. By label; NULL for any other.
	struct string_list plain_names;
};

// Recordings that share their labels, as in a diff, are added one after the other.
void wrappers_find(const struct profile *profile, const struct labels *labels,
		   struct wrappers *wrappers);
void wrappers_release(struct wrappers *wrappers);

// What a flame graph or a tree calls a label.
static inline const char *wrappers_name(const struct wrappers *wrappers,
					const struct labels *labels, uint32_t label)
{
	return wrappers->is_left_out && wrappers->plain_names.items[label]
		       ? wrappers->plain_names.items[label]
		       : labels->list.items[label].name;
}
