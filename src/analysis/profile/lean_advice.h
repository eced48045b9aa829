// Lean changes an array or a string in place only if nothing else refers to it, and copies it
// otherwise. One stray reference makes a loop quadratic, so a report says where that happens.
#pragma once

#include "analysis/profile/profile.h"

void lean_advice_add_notes(const struct profile *profile, struct string_list *out);
