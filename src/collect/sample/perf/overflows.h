// Weights samples for those that the kernel had no room for, where that keeps the shares true.
//
// Among very many busy threads, the inbox can wait for its turn until a ring overflows. Each of
// those threads gets only a moment of CPU time meanwhile, so the samples that follow come from the
// same work, and can stand for the dropped ones. After a gap in the work of a few threads they
// cannot, and the dropped ones are lost.
#pragma once

#include "collect/sample/perf/events.h"
#include "process/proc.h"

enum { RECENT_SAMPLES = 512 };

struct ring_overflow {
	pid_t recent[RECENT_SAMPLES]; // the threads of the latest samples
	uint64_t sample_count;
	uint64_t dropped;      // so far
	uint64_t owed;	       // of those, still to be added to the weight of later samples
	uint64_t expires_at;   // a `sample_count`, at which what is still owed is lost
	struct pid_list crowd; // the threads that ran before the gap, sorted
};

// A zeroed one is empty.
struct overflows {
	ARRAY(struct ring_overflow) by_ring;
	uint64_t made_up; // the dropped samples that others stand for
};

// Takes a MESSAGE_LOST_SAMPLES.
void overflows_add(struct overflows *overflows, const struct events *events,
		   const struct message *message);
// Takes each regular sample, and may raise its weight.
void overflows_weigh(struct overflows *overflows, struct message *sample);
void overflows_release(struct overflows *overflows);
