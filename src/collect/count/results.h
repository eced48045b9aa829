// Turns what is known of a thread that has ended into the recording's streams.
#pragma once

#include "collect/count/replay.h"

// `counters` are the thread's own, by block. It finishes the replay, and takes the run's lock.
void results_write(struct replay *replay, const uint64_t *counters, uint32_t thread_row);
