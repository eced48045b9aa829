// The facts of a sum of recordings.
#pragma once

#include "base/error.h"
#include "recording/recording.h"

// Merges the facts of `next` into *sum, a recording that holds only facts and is NULL before the
// first call. Fails if the two cannot be added.
struct error *merge_facts(struct recording **sum, const struct recording *next);
