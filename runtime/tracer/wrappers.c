// The library functions whose effects sear must hear of.
#include <errno.h>
#include <pthread.h>

#include "next.h"
#include "objects.h"
#include "ring.h"

EXPORTED int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
	long result = system_call(SYS_sigaltstack, stack, old);
	if (result < 0) {
		errno = (int)-result;
		return -1;
	}
	if (stack)
		ring_note_signal_stack((uintptr_t)stack->ss_sp,
				       stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size);
	return 0;
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	int result = NEXT(pthread_setname_np)(thread, name);
	if (thread_cursor || !pthread_equal(thread, pthread_self()))
		ring_ask(TRACE_ASK_NAMES, 0);
	return result;
}

// Where the loader cannot be watched, this keeps a later library from getting an earlier one's
// names.
EXPORTED int dlclose(void *library)
{
	int result = NEXT(dlclose)(library);
	if (control && control->misses_libraries)
		objects_update();
	return result;
}
