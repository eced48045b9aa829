// Keeps the partial file of a count up to date. It is a recording of its own, without contexts, to
// which each thread adds what it has counted since its last checkpoint. Checkpoints only read
// a slot, so they cannot change the result.
#pragma once

#include "collect/count/run.h"
#include "collect/count/thread_counts.h"

// What has been written of one thread. It needs no setting up.
struct checkpoint {
	uint32_t thread_row;
	uint64_t instructions, waited_at, taken_ns;
	bool has_backlog;
	ARRAY(uint64_t) blocks; // their counts, by id
	ARRAY(struct edge_totals) edges;
	struct map edge_ids; // by key; the first of `edges` is for those never written
};

// Sets run->checkpoints if there is a partial file. The run's facts must be there by now.
void checkpoints_start(struct run *run, struct partial_file *partial);
void checkpoints_flush(struct run *run);
// `process_row` starts as 0, and is shared by the threads of a process.
void checkpoint_take(struct run *run, struct checkpoint *last, const struct code_image *image,
		     struct wire_thread *wire, uint32_t *process_row, bool has_ended);
void checkpoints_free(struct checkpoints *checkpoints);
void checkpoint_release(struct checkpoint *checkpoint);
