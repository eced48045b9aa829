// Records the calls that --mmap follows, whether they come through a wrapper or a detour.
#pragma once

#include "heap_events.h"

#pragma GCC visibility push(hidden)
// Call them after the system call has succeeded, while `is_in_allocator` is set. `ticks` is the
// time before it.
void note_munmap(uintptr_t start, size_t size, uint64_t ticks);
void note_mmap(uintptr_t start, size_t size, int protection, int flags, uint64_t ticks,
	       struct caller caller);
void note_mremap(uintptr_t start, uintptr_t old, size_t old_size, size_t size, int flags,
		 uint64_t ticks, struct caller caller);
#pragma GCC visibility pop
