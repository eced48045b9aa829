// What a profile of native stacks cannot show of some languages, and what to do about it.
#pragma once

#include "analysis/profile/profile.h"

// Adds a note if most of the cost lies under an interpreter whose functions have no names.
void note_interpreter(const struct profile *profile, struct string_list *out);
// The cost of the stacks that are cut where Go's runtime moved to another stack.
uint64_t go_switch_cost(const struct profile *profile);
