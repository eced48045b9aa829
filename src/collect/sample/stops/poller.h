// Samples from outside where perf events are forbidden, by looking at each thread once a period.
//
// With `stops` it stops each thread that is running, walks its whole stack, and gives that the CPU
// time which the thread has used since its last sample. A stop can disturb a system call, and there
// is no telling beforehand. So without `stops` it records only how much time each thread used.
#pragma once

#include "collect/sample/shared/polling.h"

// Whether ptrace is allowed on all of the subject's processes.
struct error *poller_check(struct subject subject);
// Returns when the subject or the duration is over. A child must have been started.
struct error *poller_run(const struct polling *polling, bool stops);
