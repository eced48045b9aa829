// Follows the events of one thread: its calls, the blocks that only events count, and its marks.
#pragma once

#include "collect/count/odd_flow.h"

// One block in one context. Unless contexts tell sites apart, only iterations are kept here.
struct block_detail {
	context_hash context;
	uint32_t block;
	uint64_t count, iterations;
};

struct marked_region {
	uint32_t depth;
	uint64_t began, instructions;
};

struct replay {
	struct call_graph graph;
	struct odd_flow flow;
	uint64_t clock; // the translator's, at the last event that had it; only its low bits count
	struct wire_event last_event;
	ARRAY(struct block_detail) details;
	struct map detail_ids;
	struct intern_table mark_names;
	ARRAY(struct marked_region) marks; // by name
	// Called when the thread has made another.
	void (*on_child)(struct replay *replay, uint32_t slot, bool is_process);
};

void replay_init(struct replay *replay, struct run *run, const struct code_image *image);
void replay_release(struct replay *replay);
// For a new process, which goes on inside its parent's calls and regions.
void replay_inherit(struct replay *replay, const struct replay *parent);

void replay_events(struct replay *replay, const struct wire_event *events, size_t count);
// An event holds only the low bits of the clock, so a thread that has none must be looked at.
void replay_catch_up(struct replay *replay, uint64_t clock);
// Closes what is open. `total` is all that the thread's counters and events have counted.
void replay_finish(struct replay *replay, uint64_t total);
