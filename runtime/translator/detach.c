#include "translator/detach.h"

#include <asm/prctl.h>
#include <time.h>

#include "translator/blocks.h"
#include "translator/events.h"
#include "translator/first_stack.h"
#include "translator/locked_memory.h"
#include "translator/mappings.h"
#include "translator/signals.h"
#include "translator/switch.h"

_Atomic bool is_detaching;
static const char *first_reason;

void detach_process(const char *reason)
{
	if (is_detaching)
		return;
	first_reason = reason;
	is_detaching = true;
	// With all links undone, a thread in the cache leaves it at the end of its block.
	blocks_invalidate(0, UINT64_MAX);
}

long detach_because(const char *reason)
{
	translator_lock();
	detach_process(reason);
	translator_unlock();
	return RESULT_RESTART;
}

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
		refuse("%s", first_reason);
	locked_memory_hand_over();
	shared->has_detached = true;
	report_gap("%s ran on uncounted, as %s", program_path, first_reason);
}

void detach_thread(struct thread *thread)
{
	enum { USER_CODE = 0x33, USER_DATA = 0x2b };
	if (!signals_hold(thread))
		return;
	thread_set_away(thread, true);
	wait_for_other_threads();
	translator_lock();
	hand_over_process();
	signals_hand_over(thread);
	translator_unlock();

	struct native_state state = { .rip = thread->rip,
				      .code_segment = USER_CODE,
				      .flags = thread->flags,
				      .rsp = thread->registers[RSP],
				      .stack_segment = USER_DATA };
	memcpy(state.registers, thread->registers, sizeof(state.registers));
	stack_t stack = thread->signal_stack;
	stack.ss_flags |= stack.ss_size ? 0 : SS_DISABLE;
	uint64_t mask = thread->mask_at_hold;
	thread_update_name(thread);
	events_end(&thread->wire);

	system_call(SYS_sigaltstack, &stack);
	system_call(SYS_arch_prctl, ARCH_SET_GS, 0);
	system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	run_natively(&state);
}
