// What the kernel keeps for every process, with no perf event or permission.
#pragma once

#include "pmu/choice.h"
#include "process/child.h"

// Stands in for a software event that could not be opened. False if it cannot.
bool usage_count(const struct rusage *usage, const struct event_choice *event, uint64_t *out);
