#include "collect/trace/events.h"

#define FORK_TOKEN (UINT64_C(1) << 63)

enum {
	EVENT_SIZE = sizeof(struct trace_event),
	MAX_DATA = 2 + TRACE_MAX_FRAMES,
	PUBLISH_INTERVAL = TRACE_RING_SIZE / 16,
	MAX_WHOLE_RINGS = 16, // later slots give their memory back as they are read
	CLEAR_SIZE = 64 << 10,
};

static struct open_calls *saved_calls(struct session *session, uint64_t token)
{
	uint32_t *known = map_slot(&session->saved_by_token, token);
	if (!*known)
		*known = array_push(&session->saved_calls, (struct open_calls){ 0 }) + 1;
	return &session->saved_calls.items[*known - 1];
}

static void resume(struct traced_thread *thread, struct open_calls *saved)
{
	nesting_end_all(&thread->nesting, STEP_INFERRED_END);
	nesting_resume(&thread->nesting, saved);
	saved->count = 0;
}

void events_inherit_calls(struct session *session, struct traced_thread *thread, uint64_t token)
{
	resume(thread, saved_calls(session, token | FORK_TOKEN));
}

static uint32_t add_stack(struct session *session, const struct traced_thread *thread, uint32_t end,
			  const uint64_t *addresses, size_t count)
{
	const struct loaded_objects *objects = &session->processes.items[thread->process].objects;
	struct location frames[TRACE_MAX_FRAMES];
	for (size_t i = 0; i < count; i++)
		frames[i] = code_locate(&session->code, objects, addresses[i] - 1);
	uint32_t root = end == TRACE_STACK_WHOLE      ? STACK_COMPLETE
			: end == TRACE_STACK_TOO_DEEP ? STACK_CUT_TOO_DEEP
						      : STACK_CUT_NO_UNWIND_DATA;
	return stack_builder_add(&session->heap.stacks, root, frames, count);
}

static void take_with_data(struct session *session, struct traced_thread *thread,
			   const struct trace_event *event, const uint64_t *data, size_t count)
{
	struct nesting *nesting = &thread->nesting;
	struct heap_change change = { tick_clock_ns(session->clock, event->ticks), data[0],
				      .thread = thread->row };
	uint64_t coroutine = data[0] ^ (uint64_t)thread->process << 40;
	enum trace_kind kind = trace_kind_of(event->code);
	if (kind != TRACE_GAP)
		nesting_set_time(nesting, change.time_ns);
	switch (kind) {
	case TRACE_GAP:
		nesting_end_all(nesting, STEP_INFERRED_END);
		nesting->root = STACK_CUT_BY_LOSS;
		break;
	case TRACE_FORK:
		nesting_save(nesting, saved_calls(session, data[0] | FORK_TOKEN));
		break;
	case TRACE_SUSPEND:
		nesting_save(nesting, saved_calls(session, coroutine));
		nesting_end_all(nesting, STEP_SUSPEND);
		break;
	case TRACE_RESUME:
		resume(thread, saved_calls(session, coroutine));
		break;
	case TRACE_SIGNAL_STACK:
		nesting->bounds.signal_start = data[0];
		nesting->bounds.signal_size = data[1];
		break;
	case TRACE_ALLOCATE:
		change.size = data[1];
		change.stack = add_stack(session, thread, event->sp, data + 2, MAX(count, 2) - 2);
		heap_log_add(&session->heap, change);
		break;
	case TRACE_RELEASE:
		change.event = HEAP_RELEASED;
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
		position += EVENT_SIZE *
			    nesting_add_ordinary(&thread->nesting, trace_event_at(ring, position),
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
			nesting_set_time(&thread->nesting, tick_clock_ns(clock, event->ticks));
			nesting_add(&thread->nesting, kind, function, event->sp);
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
	array_for_each (thread, &session->threads)
		if (*thread && (!process || (*thread)->process == process))
			events_read(session, *thread, false);
}
