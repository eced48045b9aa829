// What the translator writes when it traces calls.
//
// Its events are those of trace_event.h, but simpler, since it knows every frame. They have no lap
// and no data, and their number is always a function's. `sp` falls with the depth of the frame.
// TRACE_RESUME enters a call that does not count as one. TRACE_JUMP ends a call whose return was
// skipped, and TRACE_SUSPEND one that may go on later.
#pragma once

#include <stdatomic.h>

#include "wire/flight.h"
#include "wire/heap_trace.h"

enum {
	WIRE_MAX_TRACED = 1 << 21,
	WIRE_QUESTIONS = 64,
	WIRE_SCRATCH_EVENTS = 4096,
};

// An indirect function such as strlen has its name at a resolver, and its code at the variant that
// the resolver chooses. So sear may add marks, times WIRE_VERDICTS, to the verdict on a resolver.
// The translator adds them, times WIRE_MAX_TRACED, to its question about the choice.
enum wire_verdict { WIRE_UNJUDGED, WIRE_LEFT_OUT, WIRE_TRACED, WIRE_TRIGGER, WIRE_VERDICTS };

// One for the whole run.
struct wire_tracing {
	bool is_on, main_thread_only;
	bool asks_of_functions; // otherwise all are traced
	uint64_t call_cost;	// ticks for TRACE_COST_CALLS calls
	struct flight_control flight;
	// Futexes. Each holds 0, or the number of a function that waits for its verdict.
	_Atomic uint32_t questions[WIRE_QUESTIONS];
	_Atomic uint32_t function_count;
	// A hash table of places plus one. A function's number is its index, and is never 0.
	_Atomic uint64_t functions[WIRE_MAX_TRACED];
	_Atomic uint8_t verdicts[WIRE_MAX_TRACED];
};

// The thread's clock stands still while the translator works for itself.
struct wire_event_writer {
	uint64_t cursor; // the address of the next event; all before it are complete
	uint64_t limit;
	uint64_t lag; // the ticks by which the clock is behind
};

// One for each thread. Positions count bytes, and start at the size of the ring.
// The thread and sear write different cache lines.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct wire_call_trace {
	char ring[FLIGHT_MAX_RING_SIZE]; // it starts a page
	struct wire_event_writer writer;
	uint64_t ring_address; // as the thread sees it; 0 until all else is set up
	uint64_t ring_size;
	// Not 0 once the thread writes to `scratch`: the cursor's last value in the ring.
	uint64_t last_cursor;
	uint64_t inherited_lag, paused_at;
	uint64_t started_at;		    // in ticks, by the thread's own clock
	uint64_t lap_start;		    // the position of the ring's first event
	_Alignas(64) _Atomic uint64_t tail; // sear has read all before this; 0 at first
	_Atomic uint32_t waiting;	    // a futex: the thread waits for room
	struct trace_event scratch[WIRE_SCRATCH_EVENTS];
	struct wire_heap_ring heap;
	struct flight_log flight;
};
