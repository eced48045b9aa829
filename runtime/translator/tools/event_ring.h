// A traced thread's ring of events, and its clock. wire/call_trace.h has their layout.
#pragma once

#include "translator/engine/arch.h"

static inline struct wire_call_trace *trace_of(struct thread *thread)
{
	return &slot_of(thread)->trace;
}

// Its clock starts as that of its maker, and stands still.
void event_ring_start(struct thread *thread, struct thread *maker, bool is_left_out);
void event_ring_pause_clock(struct thread *thread, bool pauses);
// Both write an event of this frame, or of the top one.
struct trace_event event_ring_add(struct thread *thread, uint32_t code,
				  const struct wire_frame *frame);
void event_ring_emit(const struct probe *at, uint32_t code);
// The ticks that the events of TRACE_COST_CALLS calls take.
uint64_t event_ring_measure(void);
