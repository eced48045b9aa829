// What the kernel keeps for every process, with no perf event or permission.
#pragma once

#include <sys/resource.h>

#include "pmu/choice.h"
#include "process/child.h"

// Waits for the child. The usage covers its threads, and the descendants that were waited for.
void usage_wait(struct child *child, struct rusage *out);
// Stands in for a software event that could not be opened. False if it cannot.
bool usage_count(const struct rusage *usage, const struct event_choice *event, uint64_t *out);
