// States in an export what was filtered, since its reader does not see the command that made it.
#pragma once

#include "analysis/profile/summary.h"

// Whether it keeps only some stacks, threads or times, as opposed to hiding frames.
bool filter_chooses(const struct filter *filter);
// Adds a line with the filter as the flags that gave it, if there are any.
void summary_add_filter(const struct filter *filter, struct summary *summary);
