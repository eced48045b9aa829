// Each thread's ring of events.
//
// A signal handler may run between any two instructions here, and write events of its own. So a
// position is claimed with one instruction, and `limit` leaves room for the claims that were
// interrupted after their check.
#pragma once

#define CURSOR_HEAD 0
#define CURSOR_LIMIT 8
#define CURSOR_RING 16
#define CURSOR_MASK 24
#define CURSOR_LAP_FACTOR 28
#define LAP_SHIFT 30
// The ring's cache lines were last read by sear's core, so they are prefetched for writing this
// many bytes ahead.
#define PREFETCH_DISTANCE 1024

#ifndef __ASSEMBLER__
#include "channel.h"
#include "flight.h"

// A thread's place in its ring. A forked child finds it zeroed.
struct cursor {
	uint64_t head, limit;
	char *ring;
	uint32_t mask;	     // of a position, for its offset in the ring
	uint32_t lap_factor; // it moves the lap of a position to the bits from LAP_SHIFT on
	struct trace_slot *slot;
	uint32_t thread; // the value of `slot->thread` when this thread got the slot
	bool has_dropped;
	struct last_stack *last_stack; // NULL until a thread of this slot allocates
	struct flight_ring flight;
} __attribute__((aligned(64)));

extern __thread struct cursor *thread_cursor __attribute__((visibility("hidden")));

// Makes this process known to sear. False if it cannot be traced.
bool ring_start(void);
// Ends the tracing of this process, and of all that it starts.
void ring_leave(void);
// Returns sear's number for this process, or 0. Call with signals blocked.
uint32_t ring_process(void);
// Sends sear a request about this process, with `address` as its only argument. Returns the answer,
// or 0.
uint64_t ring_ask(enum trace_request_kind request, uint64_t address);

// The same with further bytes, which take the place of the thread's name. Sets both answers.
void ring_ask_with(enum trace_request_kind request, uint64_t address, const void *bytes,
		   size_t size, uint64_t answer[2]);

// Gives the thread a ring, or waits for room in it. False if the event is to be left out.
bool ring_make_room(void);

static inline struct cursor *ring_cursor(void)
{
	struct cursor *cursor = thread_cursor;
	if (__builtin_expect(cursor && cursor->head < cursor->limit, true))
		return cursor;
	return ring_make_room() ? thread_cursor : NULL;
}

static inline uint64_t ring_claim(struct cursor *cursor, size_t events)
{
	uint64_t size = events * sizeof(struct trace_event);
#if defined(__x86_64__)
	__asm__ volatile("xadd %0, %1" : "+r"(size), "+m"(cursor->head)); // only this thread writes
	return size;
#else
	return ADD(&cursor->head, size);
#endif
}

static inline void ring_fill(const struct cursor *cursor, uint64_t position, uint32_t code,
			     uint32_t sp, uint64_t ticks)
{
	struct trace_event *event = (void *)(cursor->ring + (position & cursor->mask));
#if defined(__x86_64__)
	__asm__("prefetchw %c1(%0)" : : "r"(event), "i"(PREFETCH_DISTANCE));
#else
	__builtin_prefetch((char *)event + PREFETCH_DISTANCE, true);
#endif
	event->ticks = ticks;
	event->sp = sp;
	STORE(&event->code, code | (uint32_t)position * cursor->lap_factor >> LAP_SHIFT);
}

static inline void ring_add(uint32_t code, uintptr_t sp)
{
	struct cursor *cursor = ring_cursor();
	if (!cursor)
		return;
	uint64_t ticks = trace_ticks();
	uint32_t trigger = trace_code(0, TRACE_IS_TRIGGER);
	ring_fill(cursor, ring_claim(cursor, 1), code & ~trigger, sp >> TRACE_SP_SHIFT, ticks);
	if (__builtin_expect(code & trigger, false))
		flight_pass_trigger(cursor,
				    (struct trace_event){ ticks, sp >> TRACE_SP_SHIFT, code });
}

// ring_add() as a real function, for the hooks that are written in assembly.
void ring_add_from_sled(uint32_t code, uintptr_t sp);
void ring_add_with_data(enum trace_kind kind, uint32_t sp, uint64_t ticks, const uint64_t *data,
			size_t count);

// Tells sear where the alternate signal stack lies, so that a handler there does not seem to have
// unwound the thread's own stack.
void ring_note_signal_stack(uintptr_t start, size_t size);

// The ticks that TRACE_COST_CALLS runs of `call` take, with their events thrown away.
uint64_t ring_measure(void (*call)(void *), void *argument);
#endif
