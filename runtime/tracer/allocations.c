#include "allocations.h"

#include <malloc.h>
#include <stdlib.h>

#include "exit_roots.h"
#include "heap_events.h"
#include "moves.h"
#include "redirect.h"

EXPORTED void sear_heap_allocated(const void *block, size_t size);
EXPORTED void sear_heap_released(const void *block);

void allocations_start(void)
{
	exit_roots_start();
	heap_is_traced = true;
}

void allocations_finish(void)
{
	if (heap_is_traced && !is_in_allocator)
		exit_roots_send();
}

static void *leave(void *block, size_t size, struct caller caller)
{
	if (block)
		note_allocation((uintptr_t)block, size, caller);
	is_in_allocator = false;
	return block;
}

static void *traced_realloc(__typeof__(realloc) *next, void *old, size_t size, struct caller caller)
{
	uintptr_t address = (uintptr_t)old;
	move_begin();
	uint64_t ticks = trace_ordered_ticks();
	void *block = next(old, size);
	if (address && (block || !size))
		note_release(address, ticks);
	if (block)
		note_allocation((uintptr_t)block, size, caller);
	move_end();
	is_in_allocator = false;
	return block;
}

static void traced_free(__typeof__(free) *next, void *block)
{
	if (block)
		note_release((uintptr_t)block, trace_ordered_ticks());
	next(block);
	is_in_allocator = false;
}

static int traced_posix_memalign(__typeof__(posix_memalign) *next, void **block, size_t alignment,
				 size_t size, struct caller caller)
{
	int result = next(block, alignment, size);
	leave(result == 0 ? *block : NULL, size, caller);
	return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations
#define DEFINE_PLAIN(LINKAGE, prefix, next, name, bytes, arguments, ...)                           \
	LINKAGE void *prefix##name(__VA_ARGS__)                                                    \
	{                                                                                          \
		return enters_allocator() ? leave(next arguments, bytes, CALLER) : next arguments; \
	}

// Defines the whole family. NEXT_OF(set, name) is the function that does the work.
#define DEFINE_FAMILY(LINKAGE, prefix, NEXT_OF, set)                                               \
	DEFINE_PLAIN(LINKAGE, prefix, NEXT_OF(set, malloc), malloc, size, (size), size_t size)     \
	DEFINE_PLAIN(LINKAGE, prefix, NEXT_OF(set, valloc), valloc, size, (size), size_t size)     \
	DEFINE_PLAIN(LINKAGE, prefix, NEXT_OF(set, pvalloc), pvalloc, size, (size), size_t size)   \
	DEFINE_PLAIN(LINKAGE, prefix, NEXT_OF(set, calloc), calloc, (count * size), (count, size), \
		     size_t count, size_t size)                                                    \
	DEFINE_PLAIN(LINKAGE, prefix, NEXT_OF(set, memalign), memalign, size, (alignment, size),   \
		     size_t alignment, size_t size)                                                \
	DEFINE_PLAIN(LINKAGE, prefix, NEXT_OF(set, aligned_alloc), aligned_alloc, size,            \
		     (alignment, size), size_t alignment, size_t size)                             \
	LINKAGE void *prefix##realloc(void *old, size_t size)                                      \
	{                                                                                          \
		__typeof__(realloc) *next = NEXT_OF(set, realloc);                                 \
		return enters_allocator() ? traced_realloc(next, old, size, CALLER)                \
					  : next(old, size);                                       \
	}                                                                                          \
	LINKAGE int prefix##posix_memalign(void **block, size_t alignment, size_t size)            \
	{                                                                                          \
		__typeof__(posix_memalign) *next = NEXT_OF(set, posix_memalign);                   \
		return enters_allocator()                                                          \
			       ? traced_posix_memalign(next, block, alignment, size, CALLER)       \
			       : next(block, alignment, size);                                     \
	}                                                                                          \
	LINKAGE void prefix##free(void *block)                                                     \
	{                                                                                          \
		if (enters_allocator())                                                            \
			traced_free(NEXT_OF(set, free), block);                                    \
		else                                                                               \
			NEXT_OF(set, free)(block);                                                 \
	}

// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
#define EACH_FUNCTION(DO, set)                                                               \
	DO(set, malloc) DO(set, valloc) DO(set, pvalloc) DO(set, calloc) DO(set, memalign)   \
	DO(set, aligned_alloc) DO(set, realloc) DO(set, posix_memalign) DO(set, free)
#define EACH_NAMESPACE(DO)                                      \
	DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) \
	DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
// clang-format on

// The exported wrappers call the allocator that the program would have called.
#define LIST_EXPORTED(set, name) WRAPPER(name);
#define NEXT_OF_EXPORTED(set, name) NEXT(name)
EACH_FUNCTION(LIST_EXPORTED, )
DEFINE_FAMILY(EXPORTED, , NEXT_OF_EXPORTED, )

// A block must go back to the allocator that it came from, and a wrapper can tell which allocator
// is meant only by which copy of the wrapper was called. So each namespace has a spare set of
// wrappers.
#define LIST_INDEX(set, name) INDEX_OF_##name,
enum { EACH_FUNCTION(LIST_INDEX, ) FAMILY_SIZE };
static struct wrapper spares[MAX_NAMESPACES][FAMILY_SIZE];

#define NEXT_OF_SPARE(set, name) ((__typeof__(name) *)spares[set][INDEX_OF_##name].next)
#define DEFINE_SPARE_FAMILY(set) DEFINE_FAMILY(static, spare_##set##_, NEXT_OF_SPARE, set)
EACH_NAMESPACE(DEFINE_SPARE_FAMILY)

#define LIST_SPARE(set, name) { #name, spare_##set##_##name },
#define LIST_SPARE_FAMILY(set) { EACH_FUNCTION(LIST_SPARE, set) },
static struct wrapper spares[MAX_NAMESPACES][FAMILY_SIZE] = { EACH_NAMESPACE(LIST_SPARE_FAMILY) };

struct wrapper *allocations_spare_wrappers(size_t namespace_index, size_t *count)
{
	*count = FAMILY_SIZE;
	return spares[namespace_index];
}

void sear_heap_allocated(const void *block, size_t size)
{
	if (block && enters_allocator())
		leave((void *)((uintptr_t)block | TRACE_CUSTOM_BLOCK), size, CALLER);
}

void sear_heap_released(const void *block)
{
	if (block && !is_in_allocator)
		note_release((uintptr_t)block | TRACE_CUSTOM_BLOCK, trace_ordered_ticks());
}
