#include "collect/trace/heap_stacks.h"

enum { RECENT_BITS = 14, RECENT_FRAMES = 1 << RECENT_BITS };

// A cache in front of the search for an address's file and the tables of stacks.
struct recent_frame {
	uint64_t address;
	uint32_t process, parent, stack;
};

static uint32_t child_of(struct session *session, uint32_t process, uint32_t parent,
			 uint64_t address)
{
	uint64_t hash = (address ^ (uint64_t)parent << 24) * 0x9e3779b97f4a7c15U;
	struct recent_frame *recent = &session->recent_frames[hash >> (64 - RECENT_BITS)];
	if (recent->address == address && recent->parent == parent && recent->process == process)
		return recent->stack;
	struct location frame = code_locate(
		&session->code, &session->processes.items[process].objects, address - 1);
	*recent =
		(struct recent_frame){ address, process, parent,
				       stack_builder_child(&session->heap.stacks, parent, frame) };
	return recent->stack;
}

uint32_t heap_stack_add(struct session *session, struct traced_thread *thread,
			union trace_stack stack, const uint64_t *addresses, size_t count)
{
	if (!session->recent_frames)
		session->recent_frames = must_zalloc(RECENT_FRAMES, sizeof(struct recent_frame));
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

void heap_stacks_forget_code(struct session *session)
{
	free(take(&session->recent_frames));
}
