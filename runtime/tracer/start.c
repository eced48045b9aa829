// The runtime's constructor and destructor.
#include <string.h>

#include "allocations.h"
#include "hooks.h"
#include "jumps.h"
#include "libc.h"
#include "objects.h"
#include "own_stack.h"
#include "ring.h"
#include "sanitizers.h"

// The C library has not started yet, so getenv() would find nothing.
static const char *find_memory_path(char **variables)
{
	static const char prefix[] = TRACE_VARIABLE "=";
	for (; variables && *variables; variables++)
		if (strncmp(*variables, prefix, strlen(prefix)) == 0)
			return *variables + strlen(prefix);
	return NULL;
}

// Only glibc passes these arguments. Under another C library the runtime stays out.
__attribute__((constructor)) static void start(int count, char **arguments, char **variables)
{
	(void)count;
	if (!libc_first_object() || !LIBC(dl_iterate_phdr))
		return;
	hooks_start();
	const char *path = find_memory_path(variables);
	if (!path || !channel_open(path))
		return;
	own_stack_start(arguments);
	uint64_t mask = signals_block();
	if (ring_start()) {
		bool has_sanitizer = sanitizer_owns_heap();
		objects_start(!has_sanitizer);
		jumps_start();
		if (!has_sanitizer)
			allocations_start();
	} else {
		control = NULL;
	}
	signals_set_mask(mask);
}

__attribute__((destructor)) static void finish(void)
{
	objects_catch_up();
	allocations_finish();
	ring_ask(TRACE_ASK_EXIT, trace_ticks());
}
