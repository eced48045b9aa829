// The facts of a sum of recordings.
#pragma once

#include "base/error.h"
#include "recording/recording.h"

// `sum` holds only facts, and has none before the first call. Fails if the two cannot be added.
struct error *merge_facts(struct recording **sum, const struct recording *next);
