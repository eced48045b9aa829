// Where the counted loops lie in the recording of the timing pass.
#pragma once

#include "collect/loops/counted.h"
#include "recording/recording.h"

// Gives each loop a named location. Returns them in the loops' order, owned by the caller.
uint32_t *add_loop_locations(struct recording *rec, const struct counted_loops *counted);

// Stands for a loop that ran in the timing pass only.
#define UNCOUNTED_LOOP UINT32_MAX

// For each stack, the index plus one of the innermost loop that it is in, or 0, or UNCOUNTED_LOOP.
// Owned by the caller.
uint32_t *find_loops_of_stacks(struct recording *rec, const struct counted_loops *counted);
