// Wraps swapcontext(). The caller's stack pointer serves as the token that pairs a suspend event
// with its resume event.
#include <ucontext.h>

#include "libc.h"
#include "next.h"
#include "objects.h"
#include "ring.h"

int context_resume(int result, uint64_t token);
int context_swap(ucontext_t *restrict from, const ucontext_t *restrict to);

void *context_suspend_for_libc(uint64_t token);

WRAPPER(swapcontext);

static void suspend(uint64_t token)
{
	if (thread_cursor)
		ring_add_with_data(TRACE_SUSPEND, 0, trace_ticks(), &token, 1);
}

// The coroutine may resume on another thread. This is a function of its own so that the addresses
// of thread-local variables are looked up again.
int context_resume(int result, uint64_t token)
{
	ring_add_with_data(TRACE_RESUME, 0, trace_ticks(), &token, 1);
	return result;
}

int context_swap(ucontext_t *restrict from, const ucontext_t *restrict to)
{
	if (!control)
		return NEXT(swapcontext)(from, to);
	uint64_t token = (uintptr_t)__builtin_dwarf_cfa();
	suspend(token);
	return context_resume(NEXT(swapcontext)(from, to), token);
}

// Records the suspension and returns the C library's swapcontext(). Returns NULL and records
// nothing if another library overrides that function, since its version need not treat the
// registers as our assembly expects.
void *context_suspend_for_libc(uint64_t token)
{
	void *next = NEXT(swapcontext);
	struct object *holder = objects_find((uintptr_t)next);
	if (!holder || holder != objects_find((uintptr_t)LIBC(getcontext)))
		return NULL;
	suspend(token);
	return next;
}
