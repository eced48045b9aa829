// Records allocations and releases, for all the ways in which the runtime learns of them.
//
// A release is timed before it happens and an allocation after, so that the times order the uses of
// one address by several threads.
#pragma once

#include "backtrace.h"
#include "ring.h"

#pragma GCC visibility push(hidden)
extern bool heap_is_traced;
// Keeps nested calls from being recorded twice: an allocator may build one of its functions on
// another, or on another allocator.
extern __thread bool is_in_allocator;
#pragma GCC visibility pop

// Returns whether to record this call. If so, the caller must clear `is_in_allocator` at its end.
// If not, it should make a tail call, so that the allocator sees the program as its caller.
static inline bool enters_allocator(void)
{
	if (!heap_is_traced || is_in_allocator)
		return false;
	return is_in_allocator = true;
}

// Call it only while `is_in_allocator` is set.
void note_allocation(uint64_t address, size_t size, struct caller caller);

static inline void note_release(uint64_t address, uint64_t ticks)
{
	ring_add_with_data(TRACE_RELEASE, 0, ticks, &address, 1);
}
