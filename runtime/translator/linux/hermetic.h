// Random numbers and clocks that are the same in every run. An instruction takes a nanosecond, and
// a wait that times out takes as long as was asked.
#pragma once

#include "translator/engine/thread.h"

// Like program_call().
long hermetic_call(struct thread *thread, long number, uint64_t arguments[6]);
// The time stamp counter, which ticks once a nanosecond.
uint64_t hermetic_time_stamp(struct thread *thread);
