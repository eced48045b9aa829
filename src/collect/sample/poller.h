// Samples where perf events are forbidden. Once a period it stops each thread that is running,
// walks its whole stack, and gives that the CPU time which the thread has used since its last
// sample.
#pragma once

#include "collect/sample/samples.h"
#include "collect/sample/subject.h"

struct polling {
	struct subject subject;
	struct samples *samples;
	uint64_t period_ns, duration_ns; // the second may be 0
	// Called now and then, from another thread, while the caller waits.
	struct error *(*flush)(void *context, uint64_t now_ns);
	void *context;
};

// Whether ptrace is allowed on all of the subject's processes.
struct error *poller_check(struct subject subject);
// Returns when the subject or the duration is over. A child must have been started.
struct error *poller_run(const struct polling *polling);
