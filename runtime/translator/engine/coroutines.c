#include "translator/engine/coroutines.h"

#include "translator/base/table.h"
#include "translator/engine/shadow_stack.h"

// Beyond this, a coroutine is forgotten, and its returns match no call.
enum { MAX_PARKED = 1 << 23 };

// Each coroutine is a list of these, from its outermost call on.
static struct parked_call {
	uint32_t call, stack, next;
} * parked;
static uint32_t parked_count = 1, first_free;
static struct table by_stack;

static void free_list(uint32_t first)
{
	for (uint32_t id = first, next; id; id = next) {
		next = parked[id].next;
		parked[id].next = first_free;
		first_free = id;
	}
}

void coroutine_park(const struct wire_frame *first, const struct wire_frame *last)
{
	translator_lock();
	if (!parked)
		parked = own_memory(MAX_PARKED * sizeof(*parked));
	uint32_t list = 0;
	const struct wire_frame *frame = last;
	for (; frame >= first && (first_free || parked_count < MAX_PARKED); frame--) {
		uint32_t id = first_free ?: parked_count++;
		first_free = parked[id].next;
		parked[id] = (struct parked_call){ frame->call, frame->stack, list };
		list = id;
	}
	free_list(frame < first ? table_set(&by_stack, last->stack + 1UL, list) : list);
	translator_unlock();
}

bool coroutine_resume(struct thread *thread, uint32_t stack)
{
	translator_lock();
	uint32_t list = table_get(&by_stack, stack + 1UL);
	if (list)
		table_set(&by_stack, stack + 1UL, 0);
	translator_unlock();
	if (!list)
		return false;
	for (uint32_t id = list; id; id = parked[id].next)
		shadow_stack_reopen(thread, parked[id].call, parked[id].stack);
	translator_lock();
	free_list(list);
	translator_unlock();
	return true;
}
