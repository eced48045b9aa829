#include "collect/trace/heap_stacks.h"

// The two children of a stack that were used last. The ids of a chain of calls are mostly
// consecutive, so this misses the cache far less often than the hash tables behind it.
struct recent_children {
	uint64_t addresses[2];
	uint32_t stacks[2];
	uint32_t process, unloads; // for which the addresses hold
};

static uint32_t child_of(struct session *session, uint32_t process, uint32_t parent,
			 uint64_t address)
{
	if (parent >= session->recent_children.count)
		array_extend(&session->recent_children, (size_t)parent + 1024);
	struct recent_children *recent = &session->recent_children.items[parent];
	if (recent->process != process || recent->unloads != session->unloads)
		*recent = (struct recent_children){ .process = process, session->unloads };
	size_t way = recent->addresses[0] != address;
	if (recent->addresses[way] == address && address)
		return recent->stacks[way];
	struct location frame = code_locate(
		&session->code, &session->processes.items[process].objects, address - 1);
	recent->addresses[1] = recent->addresses[0];
	recent->stacks[1] = recent->stacks[0];
	recent->addresses[0] = address;
	return recent->stacks[0] = stack_builder_child(&session->heap.stacks, parent, frame);
}

uint32_t heap_stack_add(struct session *session, struct traced_thread *thread,
			union trace_stack stack, const uint64_t *addresses, size_t count)
{
	size_t kept = MIN((size_t)stack.kept, (size_t)TRACE_MAX_FRAMES);
	bool has_gap = stack.serial != (uint8_t)(thread->heap_stack_serial + 1) ||
		       kept > thread->heap_stack.count;
	thread->heap_stack_serial = stack.serial;
	array_reserve(&thread->heap_stack, kept + count);
	uint32_t *ids = thread->heap_stack.items;
	for (size_t i = 0; has_gap && i < kept; i++)
		ids[i] = STACK_CUT_BY_LOSS;
	uint32_t id = kept				  ? ids[kept - 1]
		      : stack.end == TRACE_STACK_WHOLE	  ? STACK_COMPLETE
		      : stack.end == TRACE_STACK_TOO_DEEP ? STACK_CUT_TOO_DEEP
							  : STACK_CUT_NO_UNWIND_DATA;
	while (count--)
		ids[kept++] = id = child_of(session, thread->process, id, addresses[count]);
	thread->heap_stack.count = kept;
	return id;
}
