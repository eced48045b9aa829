#include "collect/trace/heap_stacks.h"

// The location of a return address that was met lately.
struct recent_caller {
	uint64_t address;
	uint32_t process, location;
};

enum { RECENT_CALLER_BITS = 14 };

static uint32_t location_of(struct session *session, uint32_t process, uint64_t address)
{
	size_t at = (address + process) * 0x9e3779b97f4a7c15U >> (64 - RECENT_CALLER_BITS);
	struct recent_caller *recent = &session->recent_callers[at];
	if (recent->address != address || recent->process != process) {
		struct location frame = code_locate(
			&session->code, &session->processes.items[process].objects, address - 1);
		*recent = (struct recent_caller){
			address, process, stack_builder_location(&session->heap.stacks, frame)
		};
	}
	return recent->location;
}

static void prepare_recent_callers(struct session *session)
{
	if (session->recent_callers && session->recent_callers_unloads == session->unloads)
		return;
	free(session->recent_callers);
	session->recent_callers =
		must_zalloc(1 << RECENT_CALLER_BITS, sizeof(struct recent_caller));
	session->recent_callers_unloads = session->unloads;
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
	prepare_recent_callers(session);
	// These lookups do not wait for each other, as they would if each came before its node.
	for (size_t i = 0; i < count; i++)
		ids[kept + i] = location_of(session, thread->process, addresses[count - 1 - i]);
	for (; count; count--, kept++)
		ids[kept] = id = stack_builder_node(&session->heap.stacks,
						    (struct stack_node){ id, ids[kept] });
	thread->heap_stack.count = kept;
	return id;
}
