// The values in the streams of a trace; docs/format.md describes them.
#pragma once

#include "recording/streams.h"

enum call_column { CALL_TIME, CALL_THREAD, CALL_STEP };

// The value of CALL_STEP is the id of the stack that is entered, or else one of these. They are
// below STACK_END_COUNT, so no entered stack has such an id.
enum call_step {
	STEP_RETURN,
	STEP_TAIL_CALL,
	STEP_INFERRED_END,
	STEP_SUSPEND, // the call goes on later
	STEP_RESUME,  // the next entry goes on with an earlier call
};

enum allocation_column {
	ALLOCATION_TIME,
	ALLOCATION_THREAD,
	ALLOCATION_STACK,
	ALLOCATION_ADDRESS,
	ALLOCATION_SIZE,
	ALLOCATION_EVENT,
	ALLOCATION_AGE,
	ALLOCATION_COLUMNS,
};

enum heap_event {
	HEAP_ALLOCATED,
	HEAP_RELEASED,
	HEAP_LEFT,	// still there when its process ended, which was not searched for pointers
	HEAP_TEMPORARY, // released by its thread's very next call of the allocator
	HEAP_REACHABLE, // left, and something pointed to it
	HEAP_LOST,	// left, and nothing did
};

static inline bool heap_event_is_left(uint64_t event)
{
	return event == HEAP_LEFT || event == HEAP_REACHABLE || event == HEAP_LOST;
}

// The estimate of a slowdown is a quotient by a difference, and means little beyond this.
enum { LARGEST_SLOWDOWN_PERCENT = 1000 };

// The root of the calls that follow a gap in the events.
enum { STACK_CUT_BY_LOSS = 7 };
