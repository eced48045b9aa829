// Resolves a function's name as a user typed it.
#pragma once

#include "analysis/profile/labels.h"
#include "base/error.h"

// Finds the function that a user means: by its name or symbol, else by its name without parameters
// and the like, else by a part of its name. Marks its labels in `wanted`, which starts all false.
// If several names fit, the error lists them.
struct error *find_function(const struct recording *rec, const struct labels *labels,
			    const char *text, bool *wanted, const char **name);
