// Gives a detaching process back to the kernel, thread by thread.
#include <time.h>

#include "translator/engine/detach.h"
#include "translator/engine/os.h"
#include "translator/engine/tool.h"
#include "translator/linux/abi.h"
#include "translator/linux/locked_memory.h"
#include "translator/linux/mappings.h"
#include "translator/linux/signals.h"
#include "translator/linux/threads.h"
#include "translator/loader/first_stack.h"

// Native code may overwrite the cache, and the program's handlers must not find a thread there.
// A process that shared this memory may have been killed in the cache, so the wait has an end.
static void wait_for_other_threads(void)
{
	enum { ATTEMPTS = 10000, PAUSE_NS = 1000 * 1000 };
	struct timespec pause = { 0, PAUSE_NS };
	for (int attempt = 0; attempt < ATTEMPTS && !threads_are_all_away(); attempt++)
		system_call(SYS_nanosleep, &pause);
}

// Tells the kernel what the translator has kept in its place.
static void hand_over_process(void)
{
	static bool is_done;
	if (is_done)
		return;
	is_done = true;
	// Otherwise the C library would take memory for its heap that is not there.
	if (!tell_kernel_break(mapping_break()))
		refuse("%s", detach_reason);
	locked_memory_hand_over();
	shared->has_detached = true;
	report_gap("%s ran on %s, as %s", program_path, shared_unmeasured(), detach_reason);
}

void os_detach_thread(struct thread *thread)
{
	if (!signals_hold(thread))
		return;
	thread_set_away(thread, true);
	wait_for_other_threads();
	translator_lock();
	hand_over_process();
	signals_hand_over(thread);
	translator_unlock();

	stack_t stack = thread->signal_stack;
	stack.ss_flags |= stack.ss_size ? 0 : SS_DISABLE;
	system_call(SYS_sigaltstack, &stack);
	tools_end_thread(thread);
	thread_update_name(thread);
	abi_run_natively(thread, thread->mask_at_hold);
}
