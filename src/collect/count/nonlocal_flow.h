// Keeps the shadow stack right through non-local control flow: tail calls,
// the linker's stubs, longjmp and exceptions, signals and coroutines.
#pragma once

#include "collect/count/thread_graph.h"

struct parked_stack {
	struct shadow_frame *items;
	size_t count, capacity;
};

struct nonlocal_flow {
	// The calls of coroutines that wait, by where their innermost return address is.
	ARRAY(struct parked_stack) parked;
	struct map parked_ids;
	uint64_t unmatched_returns;
	uint32_t unmatched_stack;      // of the latest of those
	struct wire_event last_return; // the one before a jump without a site
};

void nonlocal_flow_init(struct nonlocal_flow *flow);
void nonlocal_flow_release(struct nonlocal_flow *flow);

void nonlocal_flow_return(struct nonlocal_flow *flow, struct thread_graph *graph, uint32_t stack);
void nonlocal_flow_jump(struct nonlocal_flow *flow, struct thread_graph *graph, uint32_t site_block,
			uint32_t subject, uint32_t stack);
void nonlocal_flow_unwind(struct nonlocal_flow *flow, struct thread_graph *graph,
			  uint32_t site_block, uint32_t subject, uint32_t stack);
void nonlocal_flow_signal(struct thread_graph *graph, uint32_t restorer, uint32_t stack);
void nonlocal_flow_signal_return(struct nonlocal_flow *flow, struct thread_graph *graph,
				 uint32_t stack);
