// The wrappers for --mmap. The C library maps its own memory without them, and what another
// allocator maps while it allocates is left out, as its blocks are counted.
#include "mappings.h"

#include <stdarg.h>

#include "moves.h"
#include "next.h"

static bool enters(void)
{
	return heap_is_traced && control->traces_mappings && enters_allocator();
}

void note_munmap(uintptr_t start, size_t size, uint64_t ticks)
{
	uint64_t range[] = { start | TRACE_MAPPING, size };
	ring_add_with_data(TRACE_RELEASE, 0, ticks, range, 2);
}

void note_mmap(uintptr_t start, size_t size, int protection, int flags, uint64_t ticks,
	       struct caller caller)
{
	if (flags & MAP_FIXED)
		note_munmap(start, size, ticks);
	// A mapping that cannot be accessed only reserves addresses.
	if (flags & MAP_ANONYMOUS && protection != PROT_NONE)
		note_allocation(start | TRACE_MAPPING, size, caller);
}

void note_mremap(uintptr_t start, uintptr_t old, size_t old_size, size_t size, int flags,
		 uint64_t ticks, struct caller caller)
{
	if (flags & MREMAP_FIXED)
		note_munmap(start, size, ticks);
	note_munmap(old, old_size, ticks);
	note_allocation(start | TRACE_MAPPING | TRACE_REMAPPED, size, caller);
}

static void *traced_mmap(__typeof__(mmap) *next, void *wanted, size_t size, int protection,
			 int flags, int fd, off_t offset, struct caller caller)
{
	uint64_t ticks = trace_ordered_ticks();
	void *start = next(wanted, size, protection, flags, fd, offset);
	if (start != MAP_FAILED)
		note_mmap((uintptr_t)start, size, protection, flags, ticks, caller);
	is_in_allocator = false;
	return start;
}

#define DEFINE_MMAP(name)                                                                      \
	WRAPPER(name);                                                                         \
	EXPORTED void *name(void *wanted, size_t size, int protection, int flags, int fd,      \
			    off_t offset)                                                      \
	{                                                                                      \
		return enters() ? traced_mmap(NEXT(name), wanted, size, protection, flags, fd, \
					      offset, CALLER)                                  \
				: NEXT(name)(wanted, size, protection, flags, fd, offset);     \
	}

DEFINE_MMAP(mmap)
DEFINE_MMAP(mmap64)

WRAPPER(munmap);
EXPORTED int munmap(void *start, size_t size)
{
	if (!enters())
		return NEXT(munmap)(start, size);
	uint64_t ticks = trace_ordered_ticks();
	int result = NEXT(munmap)(start, size);
	if (result == 0)
		note_munmap((uintptr_t)start, size, ticks);
	is_in_allocator = false;
	return result;
}

WRAPPER(mremap);
EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list more;
	va_start(more, flags);
	void *wanted = va_arg(more, void *); // the kernel uses it only with certain flags
	va_end(more);
	if (!enters())
		return NEXT(mremap)(old, old_size, size, flags, wanted);
	move_begin();
	uint64_t ticks = trace_ordered_ticks();
	void *start = NEXT(mremap)(old, old_size, size, flags, wanted);
	if (start != MAP_FAILED)
		note_mremap((uintptr_t)start, (uintptr_t)old, old_size, size, flags, ticks, CALLER);
	move_end();
	is_in_allocator = false;
	return start;
}
