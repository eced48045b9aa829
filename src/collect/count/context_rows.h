// Turns a thread's contexts into stacks and rows of the recording. The run's lock must be held.
#pragma once

#include "collect/count/thread_graph.h"

struct context_rows {
	struct thread_graph *graph;
	uint32_t thread;
	struct context_row {
		uint32_t stack, depth; // the depth is 0 until it has a stack
		uint64_t in_kept_callees;
	} * by_place;
	ARRAY(const struct context *) unresolved;
};

void context_rows_init(struct context_rows *rows, struct thread_graph *graph, uint32_t thread);
void context_rows_release(struct context_rows *rows);
// Where sites are told apart, a context's stack leaves out its own function.
uint32_t context_rows_stack(struct context_rows *rows, context_hash hash);
void context_rows_write(struct context_rows *rows);
