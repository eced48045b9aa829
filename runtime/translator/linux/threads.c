#include "translator/linux/threads.h"

#include <linux/mman.h>
#include <linux/prctl.h>
#include <sys/mman.h>

#include "translator/base/vm_areas.h"
#include "translator/engine/tool.h"
#include "translator/linux/abi.h"

_Static_assert(sizeof(struct thread) <= IN_SLOT(block_counts), "the state lies before the counts");

// The lower part of each stack is for the signal handler.
enum { STACK_SIZE = 192 << 10, SIGNAL_STACK_SIZE = 64 << 10 };

// The index of a thread's stack also says where in this process its slot is mapped. Both stay
// mapped when the thread ends, until the next one takes that index.
static char *stacks;
static uint32_t mapped_stacks;
static _Atomic bool stack_used[WIRE_MAX_THREADS];
static _Atomic bool away[WIRE_MAX_THREADS];

static bool map_private(void *start, size_t size)
{
	return !failed(system_call(SYS_mmap, start, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1));
}

static uint64_t slot_address(uint32_t stack_index)
{
	return THREADS_START + WIRE_THREAD_SKEW + stack_index * WIRE_THREAD_SIZE;
}

// Beyond the translator's own area may lie what the kernel has mapped, such as its vdso.
static bool reserve(uint64_t start, uint64_t end)
{
	if (!vm_areas_are_free(start, end) ||
	    failed(system_call(SYS_mmap, start, end - start, PROT_NONE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
			       -1)))
		return false;
	vm_areas_add((struct vm_area){ start, end, .is_reserved = true });
	return true;
}

static bool add_stack(void)
{
	uint64_t start = MAX(slot_address(mapped_stacks), OWN_END);
	uint64_t end = slot_address(mapped_stacks + 1);
	if (!stacks)
		stacks = own_address_range((size_t)WIRE_MAX_THREADS * STACK_SIZE);
	if (mapped_stacks == WIRE_MAX_THREADS ||
	    !map_private(stacks + (size_t)mapped_stacks * STACK_SIZE, STACK_SIZE) ||
	    (start < end && !reserve(start, end)))
		return false;
	mapped_stacks++;
	return true;
}

// With NO_SLOT, the thread gets private memory. It needs the lock.
static struct thread *map_thread(uint32_t slot)
{
	uint32_t index = 0;
	while (index < mapped_stacks && stack_used[index])
		index++;
	if (index == mapped_stacks && !add_stack())
		return NULL;
	struct thread *thread = (struct thread *)slot_address(index);
	if (slot == NO_SLOT ? !map_private(thread, WIRE_THREAD_SIZE)
			    : !shared_map_thread(slot, thread))
		return NULL;
	stack_used[index] = true;
	return thread;
}

struct thread *thread_new(const struct thread *parent, uint32_t image)
{
	// Once sear is gone, nobody reads slots or gives them back.
	bool needs_slot = !wire_is_abandoned(shared);
	uint32_t slot = needs_slot ? shared_take_thread() : NO_SLOT;
	if (needs_slot && slot == NO_SLOT)
		return NULL;
	translator_lock();
	struct thread *thread = map_thread(slot);
	translator_unlock();
	if (!thread) {
		if (needs_slot)
			wire_free_thread(shared, slot);
		return NULL;
	}
	memset(&thread->wire, 0, sizeof(thread->wire));
	if (parent) {
		memcpy(thread->registers, parent->registers,
		       offsetof(struct thread, environment) - IN_THREAD(registers));
		thread->hermetic_instructions = 0;
	}
	thread->wire.maker = parent ? parent->slot + 1 : 0;
	thread->wire.image = image;
	thread->self = thread;
	thread->slot = slot;
	thread->stack_index = ((uint64_t)thread - slot_address(0)) / WIRE_THREAD_SIZE;
	thread->own_stack = (uint64_t)stacks + (thread->stack_index + 1UL) * STACK_SIZE;
	thread->exit = thread->pending = 0;
	thread->leave_cache = leave_cache;
	thread_set_away(thread, false);
	return thread;
}

void thread_free_stack(uint32_t stack_index)
{
	stack_used[stack_index] = false;
}

void thread_free_other_stacks(const struct thread *thread)
{
	for (uint32_t index = 0; index < mapped_stacks; index++)
		if (index != thread->stack_index && stack_used[index])
			thread_free_stack(index);
}

void thread_set_away(struct thread *thread, bool is_away)
{
	thread->wire.waits_at = is_away ? thread->now : 0;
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

struct thread *thread_on_signal_stack(const stack_t *stack)
{
	return (struct thread *)slot_address(((char *)stack->ss_sp - stacks) / STACK_SIZE);
}

void thread_exit(struct thread *thread, long call, long status)
{
	static _Atomic bool unused;
	_Atomic bool *used =
		thread->parent_frees_stack ? &unused : &stack_used[thread->stack_index];
	tools_end_thread(thread);
	thread_update_name(thread);
	shared_end_thread(&thread->wire, thread->slot);
	free_stack_and_exit(used, call, status);
}
