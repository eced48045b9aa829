// Random numbers, clocks, timers and cores that are the same in every run. A wait that times out
// takes as long as was asked.
#pragma once

#include "translator/engine/thread.h"

// Like program_call().
long hermetic_call(struct thread *thread, long number, uint64_t arguments[6]);
// Without --hermetic: notes that a call which succeeded gave something that varies from run to run.
void hermetic_note_call(long number, const uint64_t arguments[6]);
// The time stamp counter, which ticks once a nanosecond.
uint64_t hermetic_time_stamp(struct thread *thread);
