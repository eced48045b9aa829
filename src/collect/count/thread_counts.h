// What a thread has counted so far, as if its open calls ended now. It may still be running.
#pragma once

#include "base/array.h"
#include "collect/translator/code_image.h"
#include "wire/counts.h"

// See docs/format.md.
struct edge_totals {
	uint64_t calls, inclusive, outermost;
};

// An edge's key is the id of an edge or a block, times EDGE_SOURCES, plus one of these.
enum edge_source { OF_EDGE, OF_STUB, OF_INLINED_PART, EDGE_SOURCES };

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

// A cost is negative while its call is open. A thread that is killed may have counted a little less
// than `end`.
static inline uint64_t cost_when_closed(uint64_t cost, uint64_t end)
{
	return (int64_t)cost >= 0 ? cost : (uint64_t)MAX((int64_t)(cost + end), 0);
}

void thread_counts_read(struct thread_counts *counts, const struct code_image *image,
			const struct wire_slot *slot);
void thread_counts_release(struct thread_counts *counts);
