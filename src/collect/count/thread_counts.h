// What a thread has counted so far, as if its open calls ended now. It may still be running.
#pragma once

#include "base/array.h"
#include "collect/translator/code_image.h"
#include "wire/counts.h"

// See docs/format.md.
struct edge_totals {
	uint64_t calls, inclusive, outermost;
};

struct counted_edge {
	code_place callee;
	uint32_t site; // a block, or 0 for the system
	uint32_t key;  // tells it from the others, and is the same each time that it is read
	struct edge_totals totals;
};

struct thread_counts {
	const struct code_image *image;
	ARRAY(uint64_t) blocks; // by id
	// Those that were taken. Several may have one site and callee.
	ARRAY(struct counted_edge) edges;
	uint64_t total, branches;
	uint64_t end; // the time at which the thread had counted that total
};

void thread_counts_read(struct thread_counts *counts, const struct code_image *image,
			const struct wire_slot *slot);
void thread_counts_release(struct thread_counts *counts);
