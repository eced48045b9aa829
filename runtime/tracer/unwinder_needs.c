// Stand-ins for functions that GCC's unwinder, which is linked into the runtime, would import, and
// that not every C library has.
#include <dlfcn.h>
#include <pthread.h>

#include "common/system.h"
#include "libc.h"
#include "objects.h"

// The headers have declared these names as visible, so only the assembler can hide them.
#define HIDE(name) __asm__(".hidden " #name)

// The unwinder uses this only to fill a table of constants, so it does no harm if several threads
// run it at once.
HIDE(pthread_once);
int pthread_once(pthread_once_t *is_done, void (*run)(void))
{
	if (!LOAD(is_done))
		run();
	STORE(is_done, true);
	return 0;
}

// Since GCC 13 these serve a lock on the tables that __register_frame() adds. The runtime's copy of
// that function is hidden and has no caller, so no thread ever has to wait.
HIDE(pthread_cond_wait);
int pthread_cond_wait(pthread_cond_t *restrict condition, pthread_mutex_t *restrict mutex)
{
	(void)condition, (void)mutex;
	return 0;
}

HIDE(pthread_cond_broadcast);
int pthread_cond_broadcast(pthread_cond_t *condition)
{
	(void)condition;
	return 0;
}

// The package is built with the headers of an older glibc than its compiler's unwinder was.
#ifndef DLFO_EH_SEGMENT_TYPE
struct dl_find_object {
	unsigned long long dlfo_flags;
	void *dlfo_map_start, *dlfo_map_end, *dlfo_link_map, *dlfo_eh_frame;
};
int _dl_find_object(void *address, struct dl_find_object *result);
#endif

// The unwinder of a system with glibc 2.35 or later calls this instead of dl_iterate_phdr().
HIDE(_dl_find_object);
int _dl_find_object(void *address, struct dl_find_object *result)
{
	const struct object *object = objects_find_anew((uintptr_t)address);
	if (!object)
		return -1;
	*result = (struct dl_find_object){ .dlfo_eh_frame = object->unwind_index };
	return 0;
}
