// Runs the records of a thread's access log through its caches and branch predictors.
#pragma once

#include "translator/tools/bursts.h"
#include "translator/tools/segments.h"

// It fills a zeroed slot of the shared memory.
struct simulator {
	struct wire_simulated counts;
	bool counts_traffic;
	uint32_t id_mask; // 0 while nothing counts, which sends all counts to the unused index 0
	uint64_t time;
	uint64_t thread_pointer; // or 0 if it is not known

	// The branch that ran last, if its outcome is yet to be seen from the next record.
	const struct segment *branch;
	struct wire_segment *branch_counts;
	size_t history;
	uint8_t counters[1 << (HISTORY_BITS +
			       ADDRESS_BITS)]; // by the address, and then the history
	uint64_t targets[TARGET_COUNT];

	// The instruction that was last about to repeat, and where its operands began.
	const struct segment *repeated;
	uint64_t repeated_at[2];
	struct cache_model caches;
	struct bursts bursts;
};

_Static_assert(sizeof(struct simulator) <= WIRE_THREAD_SIZE, "it must fit into a slot");

void simulate_records(struct simulator *simulator, const uint64_t *record, const uint64_t *end);
// For a segment that was left before this instruction.
void simulate_part(struct simulator *simulator, const uint64_t *record, int completed);
// For the repeated instruction of the latest record.
void simulate_iterations(struct simulator *simulator, uint64_t count, bool go_backwards);
// The thread goes on at this address, which settles an open branch.
void simulate_arrival(struct simulator *simulator, uint64_t address);
