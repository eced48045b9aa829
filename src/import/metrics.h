// The metrics of an imported recording of samples. The first is the one that views show.
#pragma once

#include "recording/recording.h"

// Returns the metric's column in the stream of samples, or 0 if the name is taken or there is no
// room. `unit` is "nanoseconds", "bytes", or anything else for a plain number.
uint32_t metric_add(struct recording *rec, const char *name, const char *unit);
// As it was given to metric_add(), or "" for a plain number.
const char *metric_unit(const struct recording *rec, const char *name);
