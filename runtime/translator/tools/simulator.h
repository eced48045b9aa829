// Runs the records of a thread's access log through its caches and branch predictors.
#pragma once

#include "translator/tools/bursts.h"
#include "translator/tools/segments.h"

// It fills a zeroed slot of the shared memory.
struct simulator {
	struct wire_simulated counts;
	bool counts_traffic;
	uint64_t arrival; // where the thread went on after the records at hand

	// The instruction that was last about to repeat, and where its operands began.
	const struct segment *repeated;
	uint64_t repeated_at[2];
	struct cache_model caches;
	struct bursts bursts;
	uint8_t interpreted[WIRE_MAX_SEGMENTS]; // how often each was, until it is hot
};

_Static_assert(sizeof(struct simulator) <= WIRE_THREAD_SIZE, "it must fit into a slot");

// What a piece tells its handler, of an access whose test has failed or of an indirect branch.
union failure {
	struct {
		uint32_t kind : 2; // an enum wire_site_kind, or FAILED_BRANCH
		uint32_t span : 8;
		uint32_t number : 22; // of the access's site, or the branch's segment
	};
	uint32_t detail;
};
enum { FAILED_BRANCH = 3 };
_Static_assert(WIRE_MAX_SITES <= 1 << 22 && WIRE_MAX_SEGMENTS <= 1 << 22, "a number must fit");

replay_handler simulate_failure;
void simulator_init(struct simulator *simulator, const struct simulation *settings);
// How many runs each record stands for from now on, or 0 if they do not count.
void simulator_weigh(struct simulator *simulator, uint32_t weight);
// The thread went on at `arrival` after these, which settles a branch at their end. The word at
// `end` is used meanwhile.
void simulate_records(struct simulator *simulator, const uint64_t *record, uint64_t *end,
		      uint64_t arrival);
// For a segment that was left before this instruction.
void simulate_part(struct simulator *simulator, const uint64_t *record, int completed);
// For the repeated instruction of the latest record.
void simulate_iterations(struct simulator *simulator, uint64_t count, bool go_backwards);
// An entry or an exit. `id` is from simulated_call_id().
void simulate_call(struct simulator *simulator, uint32_t id, uint32_t call, bool leaves);
