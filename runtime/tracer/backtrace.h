// Walks the stack of an allocation, inside the traced process.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/tracer.h"

// The state of a function at its call of the runtime.
struct caller {
	uintptr_t return_address;
	const uintptr_t *sp;
	uintptr_t fp; // read at once, since a tail call would give up the frame
};

// The function that uses this gets a frame pointer, because it asks for its frame address.
#define CALLER                                                         \
	((struct caller){ (uintptr_t)__builtin_return_address(0),      \
			  (uintptr_t *)__builtin_frame_address(0) + 2, \
			  *(uintptr_t *)__builtin_frame_address(0) })

// A thread's previous stack, from the root inwards. Most of the next one is usually the same.
struct last_stack {
	uint32_t thread;  // sear's number for the owner
	uint32_t unloads; // the value of `objects_unloaded` at that time
	uint32_t count;	  // 0 if nothing of it can be reused
	uint8_t end;	  // an enum trace_stack_end
	uint8_t serial;
	struct known_frame {
		uintptr_t address;
		const uintptr_t *sp;
		union trace_rule rule;
		bool needs_fp; // to find the caller of this frame, or of any outer one
	} frames[TRACE_MAX_FRAMES];
};

// Fills `frames` with the return addresses that `last` lacks, from the caller's outwards, and makes
// this stack the last one.
union trace_stack backtrace_from(struct caller caller, struct last_stack *last, uint64_t *frames,
				 size_t *count);
