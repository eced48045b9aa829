// Keeps the stack of open calls right where the program does not just call and return: tail calls,
// the linker's stubs, longjmp and exceptions, signals and coroutines.
#pragma once

#include "collect/count/call_graph.h"

struct parked_stack {
	struct graph_frame *items;
	size_t count, capacity;
};

// Start with all zero.
struct odd_flow {
	// The calls of coroutines that wait, by where their innermost return address is.
	ARRAY(struct parked_stack) parked;
	struct map parked_ids;
	uint64_t unmatched_returns;
	uint32_t unmatched_stack;      // of the latest of those
	struct wire_event last_return; // the one before a jump without a site
};

void odd_flow_release(struct odd_flow *flow);

void odd_flow_return(struct odd_flow *flow, struct call_graph *graph, uint32_t stack);
void odd_flow_jump(struct odd_flow *flow, struct call_graph *graph, uint32_t site_block,
		   uint32_t subject, uint32_t stack);
void odd_flow_unwind(struct odd_flow *flow, struct call_graph *graph, uint32_t site_block,
		     uint32_t subject, uint32_t stack);
void odd_flow_signal(struct call_graph *graph, uint32_t restorer, uint32_t stack);
void odd_flow_signal_return(struct odd_flow *flow, struct call_graph *graph, uint32_t stack);
