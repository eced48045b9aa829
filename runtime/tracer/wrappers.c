// The library functions whose effects sear must hear of.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "libc.h"
#include "next.h"
#include "objects.h"
#include "ring.h"

WRAPPER(sigaltstack);
EXPORTED int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
	int result = NEXT(sigaltstack)(stack, old);
	if (result == 0 && stack)
		ring_note_signal_stack((uintptr_t)stack->ss_sp,
				       stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size);
	return result;
}

// Returns the kernel's id of a thread, or 0 if it is unknown. The id of the thread's CPU clock
// holds its complement.
static uint32_t id_of(pthread_t thread)
{
	enum { CLOCK_TYPE_BITS = 3 };
	clockid_t clock;
	if (!LIBC(pthread_getcpuclockid) || LIBC(pthread_getcpuclockid)(thread, &clock) != 0)
		return 0;
	return ~(uint32_t)clock >> CLOCK_TYPE_BITS;
}

WRAPPER(pthread_setname_np);
EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	// Before glibc 2.34 this function is in libpthread. A program that only probes for the
	// function may not have loaded that library.
	if (!NEXT(pthread_setname_np))
		return ENOSYS;
	int result = NEXT(pthread_setname_np)(thread, name);
	if (channel_is_open() && (thread_cursor || thread != LIBC(pthread_self)()))
		ring_ask(TRACE_ASK_NAMES, (uint64_t)system_call(SYS_gettid) << 32 | id_of(thread));
	return result;
}

// Where the loader cannot be watched, this keeps a library that is later loaded at the same address
// from getting the function names of the closed one.
WRAPPER(dlclose);
EXPORTED int dlclose(void *library)
{
	objects_catch_up();
	int result = NEXT(dlclose)(library);
	objects_catch_up();
	return result;
}
