// The malloc family. A release is timed before it happens and an allocation after, so that the
// times order the uses of one address by several threads.
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "backtrace.h"
#include "next.h"
#include "ring.h"

EXPORTED void sear_heap_allocated(const void *block, size_t size);
EXPORTED void sear_heap_released(const void *block);

// An allocator may build one of its functions on another.
static __thread bool is_inside;
static __thread bool is_seeking_calloc;

static void note_allocation(uint64_t address, size_t size, struct caller caller)
{
	if (!ring_cursor())
		return;
	int saved_errno = errno;
	uint64_t data[2 + TRACE_MAX_FRAMES];
	size_t depth;
	data[0] = address;
	data[1] = size;
	enum trace_stack_end end = backtrace_from(caller, data + 2, &depth);
	ring_add_with_data(TRACE_ALLOCATE, end, trace_ordered_ticks(), data, 2 + depth);
	errno = saved_errno;
}

static void note_release(uint64_t address, uint64_t ticks)
{
	ring_add_with_data(TRACE_RELEASE, 0, ticks, &address, 1);
}

// Returns whether this is the outermost call, which leave() wants to know.
static bool enter(void)
{
	bool is_outermost = !is_inside;
	is_inside = true;
	return is_outermost;
}

static void *leave(bool is_outermost, void *block, size_t size, struct caller caller)
{
	if (is_outermost && block)
		note_allocation((uintptr_t)block, size, caller);
	is_inside = !is_outermost;
	return block;
}

EXPORTED void *malloc(size_t size)
{
	bool is_outermost = enter();
	return leave(is_outermost, NEXT(malloc)(size), size, CALLER);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	// Before glibc 2.34, dlsym() itself asks for memory, and does without if there is none.
	if (is_seeking_calloc)
		return NULL;
	is_seeking_calloc = true;
	__typeof__(calloc) *next = NEXT(calloc);
	is_seeking_calloc = false;
	bool is_outermost = enter();
	return leave(is_outermost, next(count, size), count * size, CALLER);
}

EXPORTED void *realloc(void *old, size_t size)
{
	bool is_outermost = enter();
	uintptr_t address = (uintptr_t)old;
	uint64_t ticks = trace_ordered_ticks();
	void *block = NEXT(realloc)(old, size);
	if (is_outermost && address && (block || !size))
		note_release(address, ticks);
	return leave(is_outermost, block, size, CALLER);
}

EXPORTED void free(void *block)
{
	bool is_outermost = enter();
	if (is_outermost && block)
		note_release((uintptr_t)block, trace_ordered_ticks());
	NEXT(free)(block);
	is_inside = !is_outermost;
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	bool is_outermost = enter();
	return leave(is_outermost, NEXT(memalign)(alignment, size), size, CALLER);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	bool is_outermost = enter();
	return leave(is_outermost, NEXT(aligned_alloc)(alignment, size), size, CALLER);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	bool is_outermost = enter();
	int result = NEXT(posix_memalign)(block, alignment, size);
	leave(is_outermost, result == 0 ? *block : NULL, size, CALLER);
	return result;
}

EXPORTED void *valloc(size_t size)
{
	bool is_outermost = enter();
	return leave(is_outermost, NEXT(valloc)(size), size, CALLER);
}

EXPORTED void *pvalloc(size_t size)
{
	bool is_outermost = enter();
	return leave(is_outermost, NEXT(pvalloc)(size), size, CALLER);
}

void sear_heap_allocated(const void *block, size_t size)
{
	if (block && !is_inside)
		note_allocation((uintptr_t)block | TRACE_CUSTOM_BLOCK, size, CALLER);
}

void sear_heap_released(const void *block)
{
	if (block && !is_inside)
		note_release((uintptr_t)block | TRACE_CUSTOM_BLOCK, trace_ordered_ticks());
}
