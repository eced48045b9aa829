#include "heap_events.h"

bool heap_is_traced;
__thread bool is_in_allocator;

void note_allocation(uint64_t address, size_t size, struct caller caller)
{
	struct cursor *cursor = ring_cursor();
	if (!cursor)
		return;
	if (!cursor->last_stack)
		cursor->last_stack = system_allocate(sizeof(struct last_stack));
	struct last_stack *last = cursor->last_stack;
	if (!last) {
		ADD(&control->events_without_ring, 1);
		return;
	}
	if (last->thread != cursor->thread) {
		last->thread = cursor->thread;
		last->count = last->serial = 0;
	}
	uint64_t data[2 + TRACE_MAX_FRAMES];
	size_t depth;
	data[0] = address;
	data[1] = size;
	union trace_stack stack = backtrace_from(caller, last, data + 2, &depth);
	ring_add_with_data(TRACE_ALLOCATE, stack.bits, trace_ordered_ticks(), data, 2 + depth);
}
