// A release is timed before it happens and an allocation after, so that the times order the uses of
// one address by several threads.
#include "allocations.h"

#include <malloc.h>
#include <stdlib.h>

#include "backtrace.h"
#include "redirect.h"
#include "ring.h"

EXPORTED void sear_heap_allocated(const void *block, size_t size);
EXPORTED void sear_heap_released(const void *block);

static bool is_started;
// Keeps nested calls from being recorded twice: an allocator may build one of its functions on
// another, or on another allocator.
static __thread bool is_inside;

void allocations_start(void)
{
	is_started = true;
}

static void note_allocation(uint64_t address, size_t size, struct caller caller)
{
	if (!ring_cursor())
		return;
	uint64_t data[2 + TRACE_MAX_FRAMES];
	size_t depth;
	data[0] = address;
	data[1] = size;
	enum trace_stack_end end = backtrace_from(caller, data + 2, &depth);
	ring_add_with_data(TRACE_ALLOCATE, end, trace_ordered_ticks(), data, 2 + depth);
}

static void note_release(uint64_t address, uint64_t ticks)
{
	ring_add_with_data(TRACE_RELEASE, 0, ticks, &address, 1);
}

// Returns whether to record this call. If so, `is_inside` stays set until leave(). If not, the
// wrapper makes a tail call, so that the allocator sees the program as its caller.
static bool enters(void)
{
	if (!is_started || is_inside)
		return false;
	return is_inside = true;
}

static void *leave(void *block, size_t size, struct caller caller)
{
	if (block)
		note_allocation((uintptr_t)block, size, caller);
	is_inside = false;
	return block;
}

static void *traced_realloc(__typeof__(realloc) *next, void *old, size_t size, struct caller caller)
{
	uintptr_t address = (uintptr_t)old;
	uint64_t ticks = trace_ordered_ticks();
	void *block = next(old, size);
	if (address && (block || !size))
		note_release(address, ticks);
	return leave(block, size, caller);
}

static void traced_free(__typeof__(free) *next, void *block)
{
	if (block)
		note_release((uintptr_t)block, trace_ordered_ticks());
	next(block);
	is_inside = false;
}

static int traced_posix_memalign(__typeof__(posix_memalign) *next, void **block, size_t alignment,
				 size_t size, struct caller caller)
{
	int result = next(block, alignment, size);
	leave(result == 0 ? *block : NULL, size, caller);
	return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations
#define DEFINE_PLAIN(LINKAGE, prefix, next, name, bytes, arguments, ...)                 \
	LINKAGE void *prefix##name(__VA_ARGS__)                                          \
	{                                                                                \
		return enters() ? leave(next arguments, bytes, CALLER) : next arguments; \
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
		return enters() ? traced_realloc(next, old, size, CALLER) : next(old, size);       \
	}                                                                                          \
	LINKAGE int prefix##posix_memalign(void **block, size_t alignment, size_t size)            \
	{                                                                                          \
		__typeof__(posix_memalign) *next = NEXT_OF(set, posix_memalign);                   \
		return enters() ? traced_posix_memalign(next, block, alignment, size, CALLER)      \
				: next(block, alignment, size);                                    \
	}                                                                                          \
	LINKAGE void prefix##free(void *block)                                                     \
	{                                                                                          \
		if (enters())                                                                      \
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
	if (block && !is_inside)
		note_allocation((uintptr_t)block | TRACE_CUSTOM_BLOCK, size, CALLER);
}

void sear_heap_released(const void *block)
{
	if (block && !is_inside)
		note_release((uintptr_t)block | TRACE_CUSTOM_BLOCK, trace_ordered_ticks());
}
