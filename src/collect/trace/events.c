#include "collect/trace/events.h"

#include "collect/trace/heap_stacks.h"
#include "collect/trace/stack_switch.h"

enum {
	EVENT_SIZE = sizeof(struct trace_event),
	MAX_DATA = 2 + TRACE_MAX_FRAMES,
	PUBLISH_INTERVAL = TRACE_RING_SIZE / 16,
	MAX_WHOLE_RINGS = 16, // later slots give their memory back as they are read
	CLEAR_SIZE = 64 << 10,
};

static void set_stack(struct traced_thread *thread, enum trace_stack_kind kind, uint64_t start,
		      uint64_t size)
{
	start >>= TRACE_SP_SHIFT;
	size >>= TRACE_SP_SHIFT;
	if (kind == TRACE_SIGNAL_STACK) {
		thread->shadow.bounds.signal_start = start;
		thread->shadow.bounds.signal_size = size;
		return;
	}
	thread->own_start = start;
	thread->own_size = size;
	thread->own_growth = kind == TRACE_GROWING_STACK ? size : 0;
}

static void take_with_data(struct session *session, struct traced_thread *thread,
			   const struct trace_event *event, const uint64_t *data, size_t count)
{
	struct shadow_stack *shadow = &thread->shadow;
	struct heap_change change = { tick_clock_ns(session->clock, event->ticks), data[0],
				      .thread = thread->row };
	enum trace_kind kind = trace_kind_of(event->code);
	if (kind != TRACE_GAP)
		shadow_stack_set_time(shadow, change.time_ns);
	switch (kind) {
	case TRACE_GAP:
		shadow_stack_end_all(shadow, STEP_INFERRED_END);
		shadow->root = STACK_CUT_BY_LOSS;
		break;
	case TRACE_JUMP:
		stack_switch_detect(session, thread, kind, 0, event->sp);
		shadow_stack_jump(shadow, event->sp);
		break;
	case TRACE_FORK:
		stack_switch_save_for_fork(session, thread, data[0]);
		break;
	case TRACE_SUSPEND:
		stack_switch_suspend(session, thread, data[0]);
		break;
	case TRACE_RESUME:
		stack_switch_resume(session, thread, data[0]);
		break;
	case TRACE_STACK:
		set_stack(thread, event->sp, data[0], data[1]);
		break;
	case TRACE_ALLOCATE:
		change.size = data[1];
		change.stack =
			heap_stack_add(session, thread, (union trace_stack){ .bits = event->sp },
				       data + 2, MAX(count, 2) - 2);
		heap_log_add(&session->heap, change);
		break;
	case TRACE_RELEASE:
		change.event = HEAP_RELEASED;
		change.size = data[1];
		heap_log_add(&session->heap, change);
		break;
	default:
		break;
	}
}

// Returns the bytes taken.
static size_t take_other(struct session *session, struct traced_thread *thread, uint64_t position,
			 struct trace_event event)
{
	uint64_t data[MAX_DATA];
	data[0] = data[1] = 0;
	size_t count = MIN(event.code >> TRACE_NUMBER_SHIFT, MAX_DATA);
	for (size_t i = 0; i < count; i++)
		data[i] = trace_event_at(thread->ring, position + (i + 1) * EVENT_SIZE)->ticks;
	if (trace_kind_of(event.code) < TRACE_DATA)
		take_with_data(session, thread, &event, data, count);
	return (count + 1) * EVENT_SIZE;
}

// Returns false if it stopped at an event that is not filled.
static bool read_until(struct session *session, struct traced_thread *thread, uint64_t end)
{
	char *ring = thread->ring;
	struct tick_clock clock = session->clock;
	size_t known_functions = thread->ignores_calls ? 0 : session->code.functions.count;
	uint64_t position = thread->position;
	while (position < end) {
		size_t in_lap = TRACE_RING_SIZE - position % TRACE_RING_SIZE;
		position += EVENT_SIZE * shadow_stack_add_ordinary(
						 &thread->shadow, trace_event_at(ring, position),
						 MIN(end - position, in_lap) / EVENT_SIZE,
						 trace_lap(position), clock);
		const struct trace_event *event = trace_event_at(ring, position);
		uint32_t code = SHARED_LOAD(&event->code);
		if ((code & TRACE_LAP_MASK) != trace_lap(position) || code <= TRACE_LAP_MASK)
			break;
		enum trace_kind kind = trace_kind_of(code);
		uint32_t function = code >> TRACE_NUMBER_SHIFT;
		if (kind > TRACE_HOOK_TAIL_EXIT) {
			position +=
				take_other(session, thread, position,
					   (struct trace_event){ event->ticks, event->sp, code });
			continue;
		}
		if (function && function < known_functions) {
			shadow_stack_set_time(&thread->shadow, tick_clock_ns(clock, event->ticks));
			stack_switch_detect(session, thread, kind, function, event->sp);
			shadow_stack_add(&thread->shadow, kind, function, event->sp);
		}
		position += EVENT_SIZE;
	}
	thread->position = position;
	return position >= end;
}

static void give_room(struct session *session, struct traced_thread *thread)
{
	bool clears = thread->slot >= MAX_WHOLE_RINGS;
	for (; clears && thread->cleared + CLEAR_SIZE <= thread->position;
	     thread->cleared += CLEAR_SIZE)
		shared_memory_clear(session->memory, thread->slot,
				    thread->cleared % TRACE_RING_SIZE, CLEAR_SIZE);
	struct trace_slot *slot = &session->memory->control->slots[thread->slot];
	SHARED_STORE(&slot->tail, clears ? thread->cleared : thread->position);
	if (__atomic_exchange_n(&slot->waiting, 0, __ATOMIC_SEQ_CST))
		shared_memory_wake(&slot->waiting);
}

static bool is_filled(const struct traced_thread *thread, uint64_t position)
{
	uint32_t code = SHARED_LOAD(&trace_event_at(thread->ring, position)->code);
	return (code & TRACE_LAP_MASK) == trace_lap(position) && code > TRACE_LAP_MASK;
}

// A signal handler that runs for long, or never returns, leaves the interrupted event unfilled.
static bool skip_unfilled(struct session *session, struct traced_thread *thread)
{
	for (size_t i = 0; i <= MAX_DATA + 1; i++)
		if (is_filled(thread, thread->position + i * EVENT_SIZE)) {
			thread->position += i * EVENT_SIZE;
			session->unfilled_events += i > 0;
			return true;
		}
	return false;
}

void events_read(struct session *session, struct traced_thread *thread, bool is_last)
{
	const struct trace_slot *slot = &session->memory->control->slots[thread->slot];
	for (uint64_t end = thread->position + TRACE_RING_SIZE; thread->position < end;) {
		uint64_t start = thread->position;
		bool goes_on = read_until(session, thread, start + PUBLISH_INTERVAL);
		if (!goes_on &&
		    (is_last || SHARED_LOAD(&slot->head) > thread->position + TRACE_RING_SIZE / 2))
			goes_on = skip_unfilled(session, thread);
		if (thread->position != start)
			give_room(session, thread);
		if (!goes_on)
			return;
	}
}

void events_read_process(struct session *session, uint32_t process)
{
	// Stages need the exact order of calls and allocations.
	session->heap.keeps_exact_times |= session->code.functions.count > 1;
	array_for_each (thread, &session->threads)
		if (*thread && (!process || (*thread)->process == process))
			events_read(session, *thread, false);
}
