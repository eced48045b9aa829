// Follows the events of one thread: its calls, the blocks that only events count, and its marked
// regions.
#pragma once

#include "collect/count/nonlocal_flow.h"

// One block in one context. Unless contexts tell sites apart, only iterations are kept here.
struct block_detail {
	context_hash context;
	uint32_t block;
	uint64_t count, iterations;
};

struct marked_region {
	bool is_inherited; // it began before a fork, and is the parent's to end
	uint32_t depth;
	uint64_t began, instructions;
};

struct replay {
	struct thread_graph graph;
	struct nonlocal_flow flow;
	uint64_t counter; // of instructions, at the last event that had it; only its low bits count
	struct wire_event last_event;
	ARRAY(struct block_detail) details;
	struct map detail_ids;
	struct intern_table region_names;
	ARRAY(struct marked_region) regions; // by name
	// Called when the thread has made another.
	void (*on_child)(struct replay *replay, uint32_t slot, bool is_process);
};

void replay_init(struct replay *replay, struct run *run, const struct code_image *image);
void replay_release(struct replay *replay);
// For a new process, which goes on inside its parent's calls and regions.
void replay_inherit(struct replay *replay, const struct replay *parent);

void replay_events(struct replay *replay, const struct wire_event *events, size_t count);
// Events hold only the low bits of the instruction counter. Call this for a thread that writes none
// for a while, before those bits wrap around.
void replay_catch_up(struct replay *replay, uint64_t counter);
// Closes what is open. `total` is all that the thread's counters and events have counted.
void replay_finish(struct replay *replay, uint64_t total);
