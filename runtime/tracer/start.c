// The first and the last code of a traced process.
#include <link.h>
#include <string.h>

#include "objects.h"
#include "patch.h"
#include "ring.h"

// The C library has not started yet, so getenv() would find nothing.
static const char *find_memory_path(char **variables)
{
	static const char prefix[] = TRACE_VARIABLE "=";
	for (; variables && *variables; variables++)
		if (strncmp(*variables, prefix, strlen(prefix)) == 0)
			return *variables + strlen(prefix);
	return NULL;
}

// The loader calls an empty function for debuggers whenever it has mapped or unmapped objects, and
// before their constructors run. A wrapper around dlopen() would come too late and would change
// where libraries are sought. LD_AUDIT makes programs with much thread-local data fail to start.
static void watch_loader(void)
{
	if (!patch_empty_function((uint8_t *)_r_debug.r_brk, objects_update))
		control->misses_libraries = true;
}

__attribute__((constructor)) static void start(int count, char **arguments, char **variables)
{
	(void)count, (void)arguments;
	const char *path = find_memory_path(variables);
	if (!path || !channel_open(path))
		return;
	uint64_t mask = signals_block();
	if (ring_start()) {
		objects_update();
		watch_loader();
	} else {
		control = NULL;
	}
	signals_set_mask(mask);
}

__attribute__((destructor)) static void finish(void)
{
	ring_ask(TRACE_ASK_EXIT, trace_ticks());
}
