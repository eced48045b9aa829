#include "translator/linux/clone.h"

#include <linux/sched.h>

#include "translator/engine/call_flow.h"
#include "translator/engine/detach.h"
#include "translator/engine/shadow_stack.h"
#include "translator/engine/translate.h"
#include "translator/linux/abi.h"
#include "translator/linux/hermetic_timers.h"
#include "translator/linux/locked_memory.h"
#include "translator/linux/memory_limits.h"
#include "translator/linux/signals.h"
#include "translator/linux/threads.h"

// The order of the others depends on the architecture.
enum { FLAGS, STACK };

void begin_clone(struct thread *thread)
{
	thread_adopt(thread);
	if (thread->starts_without_calls)
		flow_start(thread);
	signals_release(thread, thread->mask_at_hold);
	run_thread();
}

static long share_memory(struct thread *parent, struct thread *child, const uint64_t arguments[6])
{
	uint64_t flags = arguments[FLAGS];
	child->parent_frees_stack = flags & CLONE_VFORK;
	if (!(flags & CLONE_VFORK))
		child->signal_stack = (stack_t){ 0 };
	if (!(flags & CLONE_SIGHAND))
		child->actions = child->own_actions;
	thread_set_away(parent, true);
	long result = clone_thread(flags, child->own_stack, arguments[2], arguments[3],
				   arguments[4], child);
	thread_set_away(parent, false);
	return result;
}

// The child has copies of the cache and of this stack, but the parent's slot is not its to touch.
static long copy_memory(struct thread *child, const uint64_t arguments[6])
{
	translator_lock();
	long result = system_call(SYS_clone, arguments[FLAGS], 0, arguments[2], arguments[3],
				  arguments[4]);
	if (result == 0)
		translate_into_image(child->wire.image);
	translator_unlock();
	if (result != 0)
		return result;
	thread_free_other_stacks(child);
	signals_keep_after_fork(child);
	locked_memory_reset_after_fork();
	memory_limits_inherit(child);
	child->has_own_limits = false;
	hermetic_timers_start();
	begin_clone(child);
}

long clone_for_program(struct thread *thread, const uint64_t arguments[6])
{
	uint64_t flags = arguments[FLAGS];
	if (!signals_hold(thread))
		return RESULT_RESTART;
	if (flags & CLONE_SIGHAND)
		signals_hold_ignored_too();
	// Only sear reads an image, so without it one will do for all.
	bool shares_image = (flags & CLONE_VM) || wire_is_abandoned(shared);
	uint32_t image = shares_image ? thread->wire.image : shared_take_image();
	struct thread *child = image == NO_SLOT ? NULL : thread_new(thread, image);
	if (!child) {
		if (!shares_image && image != NO_SLOT)
			wire_free_image(shared, image);
		signals_release(thread, thread->mask_at_hold);
		return detach_because(TOO_MANY_AT_ONCE);
	}
	memcpy(child->own_actions, thread->actions, sizeof(child->own_actions));
	if (!(flags & CLONE_THREAD))
		memory_limits_copy(thread, child);
	child->starts_without_calls = flags & CLONE_THREAD;
	child->children_have_foreign_pids |= flags & CLONE_NEWPID;
	child->wire.has_foreign_pid = flags & CLONE_THREAD ? thread->wire.has_foreign_pid
							   : child->children_have_foreign_pids;
	if (arguments[STACK])
		child->registers[STACK_POINTER] = arguments[STACK];
	if (flags & CLONE_SETTLS)
		abi_set_thread_pointer(child, arguments[CLONE_TLS_ARGUMENT]);
	abi_set_result(child, 0);
	child->lineage = scramble(thread->lineage + ++thread->children);
	child->children = 0;
	shadow_stack_begin(child, thread, !(flags & CLONE_THREAD));

	// A vfork does not return before the child is done, so sear must hear of it first.
	child->wire.origin = flags & CLONE_THREAD ? WIRE_NEW_THREAD : WIRE_NEW_PROCESS;
	shared_start_thread(&child->wire, child->slot);
	uint32_t stack_index = child->stack_index;
	long result = flags & CLONE_VM ? share_memory(thread, child, arguments)
				       : copy_memory(child, arguments);
	if (failed(result))
		shared_end_thread(&child->wire, child->slot);
	if (failed(result) || (flags & CLONE_VFORK) || !(flags & CLONE_VM))
		thread_free_stack(stack_index);
	signals_release(thread, thread->mask_at_hold);
	return result;
}
