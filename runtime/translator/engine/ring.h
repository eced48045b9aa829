// The thread's ring of events. The code in the cache writes most of them itself, and comes to the
// translator at the end of each segment.
#pragma once

#include "translator/engine/thread.h"

void ring_add(struct thread *thread, uint32_t site, uint64_t value, uint32_t subject,
	      uint32_t stack);
// The same with the instruction counter and the stack pointer as they are now.
void ring_add_now(struct thread *thread, uint32_t site, uint32_t subject);
void ring_notice(struct thread *thread, enum wire_notice notice, uint32_t block, uint32_t detail);
// Fills one place with an event that means nothing.
void ring_skip(struct thread *thread);

static inline bool ring_is_at_segment_end(const struct thread *thread)
{
	return thread->wire.cursor % (WIRE_SEGMENT_EVENTS * sizeof(struct wire_event)) == 0;
}

// For a cursor at the end of a segment. It waits until there is room for the next.
void ring_turn_segment(struct thread *thread);
// Has sear read everything so far, without waiting for it.
void ring_announce(struct thread *thread);
// Gives the slot to sear for good.
void ring_close(struct wire_thread *wire);
