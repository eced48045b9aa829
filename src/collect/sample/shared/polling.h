// What the two samplers without perf events are given: the poller, and the ticks of the runtime.
#pragma once

#include "collect/sample/shared/samples.h"
#include "collect/sample/shared/subject.h"

struct polling {
	struct subject subject;
	struct samples *samples;
	uint64_t period_ns, deadline_ns;
	// Called now and then, perhaps from another thread while the caller waits.
	struct error *(*flush)(void *context, uint64_t now_ns);
	void *context;
};
