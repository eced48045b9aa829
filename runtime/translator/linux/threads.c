#include "translator/linux/threads.h"

#include <linux/prctl.h>
#include <sys/mman.h>

#include "translator/engine/ring.h"
#include "translator/engine/tool.h"
#include "translator/linux/abi.h"

_Static_assert(sizeof(struct thread) <= WIRE_RING_OFFSET, "the state lies before the ring");

// The lower part of each stack is for the signal handler.
enum { STACK_SIZE = 192 << 10, SIGNAL_STACK_SIZE = 64 << 10 };

static char *stacks;
static _Atomic bool stack_used[WIRE_MAX_THREADS];
// By the index of its stack.
static _Atomic bool away[WIRE_MAX_THREADS];

static bool is_gone(const struct wire_thread *wire, const struct thread *asker)
{
	return wire->ended ||
	       (wire->pid > 0 && !wire->has_foreign_pid && !asker->wire.has_foreign_pid &&
		system_call(SYS_kill, wire->pid, 0) == -ESRCH);
}

// A program that outlives sear must find its own room for new threads and processes.
static uint32_t take_slot(const struct thread *parent)
{
	for (uint32_t slot = 0; parent && wire_is_abandoned(shared) && slot < WIRE_MAX_THREADS &&
				shared->thread_used[slot];
	     slot++) {
		if (atomic_exchange(&shared->thread_inspected[slot], true))
			continue;
		struct wire_thread *wire = wire_thread_at(shared, slot);
		bool is_ours =
			is_gone(wire, parent) &&
			!failed(system_call(SYS_madvise, wire, WIRE_THREAD_SIZE, MADV_REMOVE));
		shared->thread_inspected[slot] = false;
		if (is_ours)
			return slot;
	}
	return shared_take_slot(shared->thread_used, WIRE_MAX_THREADS);
}

struct thread *thread_new(const struct thread *parent, uint32_t image)
{
	uint32_t slot = take_slot(parent);
	if (slot == NO_SLOT)
		return NULL;
	struct thread *thread = (struct thread *)wire_thread_at(shared, slot);
	memset(&thread->wire, 0, sizeof(thread->wire));
	if (parent) {
		memcpy(thread->registers, parent->registers,
		       offsetof(struct thread, environment) - IN_THREAD(registers));
		thread->hermetic_instructions = 0;
	}
	thread->wire.cursor = (uint64_t)wire_ring(&thread->wire);
	thread->wire.image = image;
	thread->self = thread;
	thread->slot = slot;
	thread->exit = thread->pending = 0;
	thread->leave_cache = leave_cache;
	return thread;
}

void thread_give_stack(struct thread *thread)
{
	if (!stacks)
		stacks = own_memory((size_t)WIRE_MAX_THREADS * STACK_SIZE);
	thread->stack_index = shared_take_slot(stack_used, WIRE_MAX_THREADS);
	if (thread->stack_index == NO_SLOT)
		refuse("more than %lu threads run at once", (uint64_t)WIRE_MAX_THREADS);
	thread_set_away(thread, false);
	thread->own_stack = (uint64_t)stacks + (thread->stack_index + 1UL) * STACK_SIZE;
}

void thread_free_stack(uint32_t stack_index)
{
	stack_used[stack_index] = false;
}

void thread_free_other_stacks(const struct thread *thread)
{
	for (uint32_t index = 0; index < WIRE_MAX_THREADS; index++)
		if (index != thread->stack_index && stack_used[index])
			thread_free_stack(index);
}

void thread_set_away(const struct thread *thread, bool is_away)
{
	atomic_store_explicit(&away[thread->stack_index], is_away, memory_order_release);
}

bool threads_are_all_away(void)
{
	for (uint32_t index = 0; index < WIRE_MAX_THREADS; index++)
		if (stack_used[index] && !away[index])
			return false;
	return true;
}

void thread_update_name(struct thread *thread)
{
	system_call(SYS_prctl, PR_GET_NAME, thread->wire.name);
}

void thread_adopt(struct thread *thread)
{
	stack_t stack = { .ss_sp = (void *)(thread->own_stack - STACK_SIZE),
			  .ss_size = SIGNAL_STACK_SIZE };
	if (!abi_set_current_thread(thread) || failed(system_call(SYS_sigaltstack, &stack)))
		refuse("the system does not let the translator set up a thread");
	thread->wire.tid = system_call(SYS_gettid);
	thread->wire.pid = system_call(SYS_getpid);
	thread_update_name(thread);
}

void thread_exit(struct thread *thread, long call, long status)
{
	static _Atomic bool unused;
	_Atomic bool *used =
		thread->parent_frees_stack ? &unused : &stack_used[thread->stack_index];
	tools_end_thread(thread);
	thread_update_name(thread);
	ring_close(&thread->wire);
	free_stack_and_exit(used, call, status);
}
