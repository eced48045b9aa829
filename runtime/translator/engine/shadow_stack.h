// A thread's open calls. The code of edges pushes and pops most frames; this is how the dispatcher
// does the same. None of it needs the lock.
#pragma once

#include "translator/engine/edges.h"

// For a frame's `stack`. No return matches it, as return addresses lie at even addresses.
enum { NEVER_RETURNS = 1 };

// Where a return goes whose frame has no pad of its own. It leaves the cache.
extern uint32_t common_pad;

// Once the cache is there.
void shadow_stacks_start(void);
// For a new thread. One that is forked goes on inside its maker's calls.
void shadow_stack_begin(struct thread *thread, struct thread *maker, bool is_forked);

// Offsets in a thread's slot, of 32 bits. The first has the original edge of the function's
// outermost call, or 0. The second says whether that edge has an open call that is WIRE_RECURSIVE.
uint32_t function_state(uint32_t function);
uint32_t edge_state(uint32_t original);
// For a frame's `chain`.
uint32_t chain_bit(uint32_t function);

// `id` is that of an edge, and `flags` are those of a frame's `call`.
void shadow_stack_open(struct thread *thread, uint32_t id, uint32_t stack, uint32_t flags);
// Opens a call again, in a forked process or a resumed coroutine.
void shadow_stack_reopen(struct thread *thread, uint32_t call, uint32_t stack);
void shadow_stack_close_above(struct thread *thread, const struct wire_frame *kept);
// The frame whose function made the tail calls that end in this one, or this one.
const struct wire_frame *chain_start(const struct wire_frame *frame);

static inline struct wire_frame *first_frame(struct thread *thread)
{
	return slot_of(thread)->frames;
}

static inline const struct edge *frame_edge(const struct wire_frame *frame)
{
	return &edges[wire_call_edge(frame->call)];
}
