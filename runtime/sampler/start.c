// The sampler's runtime. Where perf events are forbidden, sear preloads it into each program.
//
// Each thread gets a timer on its own time in user mode (threads.c). The kernel advances that clock
// only at a tick that interrupts user code, so the signal never meets a system call. Its handler
// shows the registers to sear and waits for the stack to be read (tick.c). The other files keep the
// program from noticing: its handlers and signal stacks work as before (handlers.c,
// signal_stack.c), its children get the runtime without seeing it in their environment
// (launches.c), and a sandbox ends the sampling before it can forbid it (sandbox.c).
#include <dlfcn.h>
#include <elf.h>

#include "channel.h"
#include "real.h"
#include "sandbox.h"
#include "threads.h"
#include "tick.h"

const struct real_functions *real(void)
{
	static struct real_functions functions;
	static bool is_ready;
	if (!LOAD(&is_ready)) {
#define LOOK_UP(name) functions.name = dlsym(RTLD_NEXT, #name);
		FOR_EACH_REAL(LOOK_UP)
#if defined(__x86_64__)
		// Before 2.36, dlsym finds the version of these that old programs expect.
		functions.posix_spawn = dlvsym(RTLD_NEXT, "posix_spawn", "GLIBC_2.15");
		functions.posix_spawnp = dlvsym(RTLD_NEXT, "posix_spawnp", "GLIBC_2.15");
#endif
		STORE(&is_ready, true);
	}
	return &functions;
}

// They would still show in /proc/PID/environ.
static void erase(char *text)
{
	while (*text)
		*text++ = '\0';
}

// Takes our two variables out of the environment. Returns whether the channel is open.
static bool connect_and_hide(char **variables)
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
		return false;
	bool is_open = channel_open(value_of(variables[memory], SAMPLER_VARIABLE));
	erase(variables[memory]);
	erase(variables[preload]);
	size_t kept = 0;
	for (size_t i = 0; i <= count; i++)
		if (i != memory && i != preload)
			variables[kept++] = variables[i];
	// Some programs find the auxiliary vector behind the environment. The two words that are
	// left over become its first entry.
	variables[kept] = (char *)AT_IGNORE;
	variables[kept + 1] = NULL;
	return is_open;
}

static void start_in_child(void)
{
	threads_forget_parent();
	if (!sandbox_is_entered() && channel_adopt_process())
		thread_begin_first();
}

// This runs before the C library and any sanitizer have started, and so calls little of either.
__attribute__((constructor)) static void start(int count, char **words, char **variables)
{
	(void)count;
	(void)words;
	real();
	if (!connect_and_hide(variables))
		return;
	pthread_atfork(NULL, NULL, start_in_child);
	tick_take_signal();
	thread_begin_first();
}
