// Reads what a flight recorder holds of one thread: see wire/flight.h.
#pragma once

#include "collect/trace/shadow_stack.h"

struct flight_thread {
	const struct flight_log *log;
	char *ring;
	uint64_t ring_size;
	// The translator says where in the ring it writes next. Other events have laps.
	bool has_laps;
	uint64_t head_offset;
	uint64_t end_ticks; // later events are left out
};

// Gives one engine's events to the thread's shadow stack.
typedef void event_taker(void *context, const struct trace_event *events, size_t count);

// Logs the thread's last calls. Their callers are logged as calls that began earlier. The thread
// must have ended, or the flight recorder have stopped. Returns how many events were lost.
uint64_t last_calls_replay(const struct flight_thread *thread, uint64_t calls,
			   struct tick_clock clock, struct shadow_stack *shadow, event_taker *taker,
			   void *context);
// Ends the open calls of a thread that was alive until `alive_ns`, and whose clock is behind by
// `lag_ns`. If a trigger fired before that, they end there, as calls that go on.
void last_calls_end(const struct flight_control *control, struct tick_clock clock,
		    struct shadow_stack *shadow, uint64_t alive_ns, uint64_t lag_ns);
