// Reads the ring that the translator writes for one thread: see wire/call_trace.h.
#pragma once

#include "collect/trace/shadow_stack.h"
#include "wire/call_trace.h"

struct event_reader {
	struct wire_call_trace *trace;
	struct tick_clock clock;
	uint64_t ring_size, position;
	struct shadow_stack shadow;
};

// Once the thread runs. The caller starts the shadow stack's log.
void event_reader_start(struct event_reader *reader, struct wire_call_trace *trace,
			struct tick_clock clock);
// Reads all that the thread has written, and lets it go on.
void event_reader_read(struct event_reader *reader);
// The same for a flight recorder, but only once. Events after `end_ticks` are left out.
void event_reader_read_last(struct event_reader *reader, uint64_t calls, uint64_t end_ticks);
// The calls that the thread had made when it was last read.
uint64_t event_reader_calls(const struct event_reader *reader);
