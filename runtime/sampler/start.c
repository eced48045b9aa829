// The sampler's runtime. Where perf events are forbidden, sear preloads it into each program.
//
// Each thread gets a timer on its own time in user mode (threads.c). The kernel advances that clock
// only at a tick that interrupts user code, so the signal never meets a system call. Its handler
// shows the registers to sear and waits for the stack to be read (tick.c). The other files keep the
// program from noticing: its handlers and signal stacks work as before (handlers.c, threads.c), its
// children get the runtime without seeing it in their environment (launches.c), and a sandbox ends
// the sampling before it can forbid it (sandbox.c).
#include <dlfcn.h>
#include <elf.h>

#include "channel.h"
#include "real.h"
#include "threads.h"
#include "tick.h"

const struct real_functions *real(void)
{
	static struct real_functions functions;
	static bool is_ready;
	if (!LOAD(&is_ready)) {
#define LOOK_UP(name) functions.name = dlsym(RTLD_NEXT, #name);
		FOR_EACH_REAL(LOOK_UP)
		STORE(&is_ready, true);
	}
	return &functions;
}

// Returns the path of the shared memory, or NULL.
static const char *hide_variables(char **variables)
{
	size_t count = 0;
	while (variables[count])
		count++;
	// A shell that runs a command for system() may have put them anywhere.
	size_t memory = count;
	size_t preload = count;
	for (size_t i = 0; i < count; i++) {
		memory = value_of(variables[i], SAMPLER_VARIABLE) ? i : memory;
		preload = value_of(variables[i], "LD_PRELOAD") ? i : preload;
	}
	if (memory == count || preload == count)
		return NULL;
	const char *path = value_of(variables[memory], SAMPLER_VARIABLE);
	size_t kept = 0;
	for (size_t i = 0; i <= count; i++)
		if (i != memory && i != preload)
			variables[kept++] = variables[i];
	// Some programs find the auxiliary vector behind the environment. The two words that are
	// left over become its first entry.
	variables[kept] = (char *)AT_IGNORE;
	variables[kept + 1] = NULL;
	return path;
}

static void start_in_child(void)
{
	threads_forget_parent();
	tick_forget_parent();
	if (channel_adopt_process())
		thread_begin_first();
}

// This runs before the C library and any sanitizer have started, and so calls little of either.
__attribute__((constructor)) static void start(int count, char **words, char **variables)
{
	(void)count;
	(void)words;
	real();
	const char *memory_path = hide_variables(variables);
	if (!memory_path || !channel_open(memory_path))
		return;
	pthread_atfork(NULL, NULL, start_in_child);
	tick_take_signal();
	thread_begin_first();
}
