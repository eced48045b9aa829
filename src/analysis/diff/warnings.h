// What a reader must know before trusting a diff: how the two runs differ, besides their costs.
#pragma once

#include "analysis/diff/diff.h"

// Fills in diff->warnings.
void diff_warn(struct diff *diff);
