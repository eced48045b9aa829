#include "translator/engine/coroutines.h"

#include <sys/mman.h>

#include "translator/base/table.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"
#include "translator/engine/shadow_stack.h"

// Beyond this, a coroutine is forgotten, and its returns match no call.
enum { MAX_PARKED = 1 << 23 };

// Each coroutine is a list of these, from its outermost call on.
static struct parked_call {
	uint32_t call, stack, next;
} *parked;
static uint32_t parked_count = 1, first_free;
static struct table by_stack, return_addresses;

static void free_list(uint32_t first)
{
	for (uint32_t id = first, next; id; id = next) {
		next = parked[id].next;
		parked[id].next = first_free;
		first_free = id;
	}
}

// A coroutine whose stack was moved may find its old place taken. It then gets the second key.
static uint64_t key_of(uint32_t stack, bool is_displaced)
{
	return ((uint64_t)is_displaced << 32 | stack) + 1;
}

void coroutine_park(struct thread *thread, const struct wire_frame *first,
		    const struct wire_frame *last)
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
	table_set(&return_addresses, block_end(frame_edge(chain_start(last))->site) + 1, true);
	thread->last_parked = last->stack;
	if (frame < first) {
		list = table_set(&by_stack, key_of(last->stack, false), list);
		list = list ? table_set(&by_stack, key_of(last->stack, true), list) : 0;
	}
	free_list(list);
	translator_unlock();
}

// It takes the list, whose stack has moved by `distance`.
static bool reopen(struct thread *thread, uint32_t list, uint32_t distance)
{
	if (!list)
		return false;
	for (uint32_t id = list; id; id = parked[id].next)
		shadow_stack_reopen(thread, parked[id].call, parked[id].stack + distance);
	translator_lock();
	free_list(list);
	translator_unlock();
	return true;
}

static uint32_t take_list(uint64_t key)
{
	return table_get(&by_stack, key) ? table_set(&by_stack, key, 0) : 0;
}

bool coroutine_resume(struct thread *thread, uint32_t stack)
{
	translator_lock();
	uint32_t list = take_list(key_of(stack, false));
	translator_unlock();
	return reopen(thread, list, 0);
}

bool coroutine_resume_after_panic(struct thread *thread, uint32_t stack)
{
	translator_lock();
	uint32_t id = table_get(&by_stack, key_of(thread->last_parked, false));
	while (id && parked[id].stack != stack)
		id = parked[id].next;
	translator_unlock();
	return id && coroutine_resume(thread, thread->last_parked);
}

// The stack at the call that the function made in turn. If it made none, that at its own.
static uint32_t stack_at_next_call(const struct parked_call *call)
{
	const struct parked_call *next = &parked[call->next];
	// A signal that preempts a goroutine enters a function without any call.
	bool is_own = call->next && function_of(edges[wire_call_edge(next->call)].site) ==
					    edges[wire_call_edge(call->call)].function;
	return is_own ? next->stack : call->stack;
}

// Whether the coroutine with this key now lies at `stack`, and goes on at `pc`.
static bool has_come_to(uint64_t key, uint64_t stack, uint64_t pc)
{
	uint32_t old = key - 1;
	uint64_t last = 0;
	for (uint32_t id = table_get(&by_stack, key); id; id = parked[id].next) {
		uint32_t site = edges[wire_call_edge(parked[id].call)].site;
		if (!block_ends_in_call(site))
			continue;
		last = block_end(site);
		// Go does not move the last return address, which it keeps elsewhere.
		uint32_t saved_at;
		if (parked[id].stack == old ||
		    !arch_find_return_address(parked[id].stack, stack_at_next_call(&parked[id]),
					      &saved_at))
			continue;
		uint64_t place = stack + (uint32_t)(saved_at - old);
		if (vm_areas_accessible_size(place, sizeof(last), PROT_READ) < sizeof(last) ||
		    *(const uint64_t *)place != last)
			return false;
	}
	return last == pc;
}

// A stack is moved when it grows, and then goes on at once. Only the collector moves one that
// waits.
static uint64_t find_key(const struct thread *thread, uint64_t stack)
{
	enum { MOST_TRIES = 4096 };
	static uint32_t next;
	uint64_t likely[] = { key_of(stack, false), key_of(thread->last_parked, false) };
	for (size_t i = 0; i < COUNT_OF(likely); i++)
		if (has_come_to(likely[i], stack, thread->pc))
			return likely[i];
	for (uint32_t i = 0, tries = 0; i <= by_stack.mask && tries < MOST_TRIES; i++) {
		struct table_entry entry = by_stack.entries[next++ & by_stack.mask];
		tries += entry.value != 0;
		if (entry.value && has_come_to(entry.key, stack, thread->pc))
			return entry.key;
	}
	return 0;
}

bool coroutine_resume_anywhere(struct thread *thread, uint64_t stack)
{
	translator_lock();
	bool may_be_parked = by_stack.entries && table_get(&return_addresses, thread->pc + 1);
	uint64_t key = may_be_parked ? find_key(thread, stack) : 0;
	uint32_t list = key ? take_list(key) : 0;
	translator_unlock();
	return reopen(thread, list, stack - (key - 1));
}
