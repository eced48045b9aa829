// The alarm and the timer files of --hermetic, which expire by its clocks.
#pragma once

#include "translator/engine/thread.h"

// For a new process or program, whose inherited timers are left to the kernel.
void hermetic_timers_start(void);
// Makes a call that sets or reads a timer. Returns false for any other.
bool hermetic_timers_call(struct thread *thread, long number, const uint64_t arguments[6],
			  long *result);

#define WAITS_FOR_EVER INT64_MAX
// These come before and after every other call, which may wait for so long. They return whether a
// timer has expired, and have then moved the clocks to that moment. `may_end_early` says that an
// alarm which comes just before the call will end it all the same.
bool hermetic_timers_before(struct thread *thread, int64_t wait_ns, bool may_end_early);
bool hermetic_timers_notice(struct thread *thread);
// Comes last, once the clocks have moved by any wait that timed out.
void hermetic_timers_after(struct thread *thread, long number, const uint64_t arguments[6],
			   long result);
