// Contexts of whole functions have no inline frames, so --focus and --ignore cannot see those.
#pragma once

#include "analysis/profile/selection.h"

// Fails if the filters miss so much that the result would mislead. Otherwise it sets the profile's
// `unseen_cost` and `unseen_note` if they miss anything.
struct error *count_check_inlined(struct profile *profile, const struct selection *selection);
