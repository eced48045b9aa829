// Times kernels on a team of threads.
//
// Each trial runs for a few milliseconds at a time, in turn with the others, and keeps its best
// slice: short slices escape interruptions, and spreading them out escapes a slow moment. All
// threads share each slice, so what they compete for is never counted twice.
#pragma once

#include "roofs/host.h"
#include "roofs/kernels.h"

struct trial {
	size_t roof; // for the caller
	const struct peak_kernel *peak;
	// Without a peak kernel:
	void (*stream)(struct streams streams, uint64_t rounds);
	bool stores, in_place;
	size_t working_set; // of each thread; 0 for all of its memory

	double rate;	  // in the best slice
	bool interrupted; // some thread lacked its CPU for part of that slice
};

struct trials {
	struct trial *items;
	size_t count, capacity;
};

// `threads` is 1, or all of the machine's CPUs. Each gets `memory` bytes.
struct error *trials_run(struct trials *trials, const struct host *host, uint32_t threads,
			 size_t memory);
