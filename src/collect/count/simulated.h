// The columns that the model of caches and branches adds to a count.
#pragma once

#include "collect/count/run.h"

// Adds their metrics and the model's facts, and asks the translator for it.
void simulated_describe(struct run *run);
// Writes a thread's rows, if it has a row itself, and gives its model's slot back.
void simulated_write(struct run *run, const struct translated_thread *thread);
