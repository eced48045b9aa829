// Walks the stack of an allocation, inside the traced process.
#pragma once

#include <stddef.h>

#include "wire/tracer.h"

// The caller of a function of the runtime. That function has a frame pointer, because CALLER asks
// for its frame address.
struct caller {
	uintptr_t return_address;
	const uintptr_t *frame;
	uintptr_t fp; // read at once, since a tail call would give up the frame
};

#define CALLER                                                                                \
	((struct caller){ (uintptr_t)__builtin_return_address(0), __builtin_frame_address(0), \
			  *(uintptr_t *)__builtin_frame_address(0) })

// Fills `frames` with up to TRACE_MAX_FRAMES return addresses, from the caller's outwards.
enum trace_stack_end backtrace_from(struct caller caller, uint64_t *frames, size_t *count);
