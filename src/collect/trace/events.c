#include "collect/trace/events.h"

#include "base/futex.h"
#include "collect/trace/heap_stacks.h"
#include "collect/trace/last_calls.h"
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
	if (kind != TRACE_GAP && kind < TRACE_DATA)
		shadow_stack_set_time(shadow, change.time_ns);
	switch (kind) {
	case TRACE_GAP:
		shadow_stack_lose_callers(shadow);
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

static size_t data_count(uint32_t code)
{
	return trace_kind_of(code) > TRACE_HOOK_TAIL_EXIT
		       ? MIN(code >> TRACE_NUMBER_SHIFT, MAX_DATA)
		       : 0;
}

// `data` holds what follows the event, and at least two values.
static void take_event(struct session *session, struct traced_thread *thread,
		       struct trace_event event, const uint64_t *data)
{
	enum trace_kind kind = trace_kind_of(event.code);
	uint32_t function = event.code >> TRACE_NUMBER_SHIFT;
	if (kind > TRACE_HOOK_TAIL_EXIT) {
		take_with_data(session, thread, &event, data, data_count(event.code));
	} else if (function && function < session->code.functions.count && !thread->ignores_calls) {
		shadow_stack_set_time(&thread->shadow, tick_clock_ns(session->clock, event.ticks));
		stack_switch_detect(session, thread, kind, function, event.sp);
		shadow_stack_add(&thread->shadow, kind, function, event.sp);
	}
}

static const struct trace_event *event_at(const struct traced_thread *thread, uint64_t position)
{
	return trace_event_at(thread->ring, position, TRACE_RING_SIZE);
}

// Returns false if it stopped at an event that is not filled.
static bool read_until(struct session *session, struct traced_thread *thread, uint64_t end)
{
	uint64_t position = thread->position;
	while (position < end) {
		size_t in_lap = TRACE_RING_SIZE - position % TRACE_RING_SIZE;
		position += EVENT_SIZE *
			    shadow_stack_add_ordinary(&thread->shadow, event_at(thread, position),
						      MIN(end - position, in_lap) / EVENT_SIZE,
						      trace_lap(position, TRACE_RING_SIZE),
						      session->clock);
		const struct trace_event *event = event_at(thread, position);
		uint32_t code = SHARED_LOAD(&event->code);
		if (!trace_is_filled(code, trace_lap(position, TRACE_RING_SIZE)))
			break;
		uint64_t data[MAX_DATA];
		data[0] = data[1] = 0;
		position += EVENT_SIZE;
		for (size_t i = 0; i < data_count(code); i++, position += EVENT_SIZE)
			data[i] = event_at(thread, position)->ticks;
		take_event(session, thread, (struct trace_event){ event->ticks, event->sp, code },
			   data);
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
		futex_wake_all(&slot->waiting);
}

static bool is_filled(const struct traced_thread *thread, uint64_t position)
{
	return trace_is_filled(SHARED_LOAD(&event_at(thread, position)->code),
			       trace_lap(position, TRACE_RING_SIZE));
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

struct replay {
	struct session *session;
	struct traced_thread *thread;
};

static void take_events(void *context, const struct trace_event *events, size_t count)
{
	const struct replay *replay = context;
	for (const struct trace_event *end = events + count; events < end; events++) {
		uint64_t data[MAX_DATA];
		data[0] = data[1] = 0;
		for (size_t i = 0; i < data_count(events->code); i++)
			data[i] = events + i + 1 < end ? events[i + 1].ticks : 0;
		take_event(replay->session, replay->thread, *events, data);
	}
}

static void read_last_calls(struct session *session, struct traced_thread *thread)
{
	uint64_t ring_size = session->memory->geometry.ring_size;
	struct flight_thread flight = { (const struct flight_log *)(thread->ring + ring_size),
					thread->ring, ring_size, .has_laps = true,
					.end_ticks = session->memory->control->flight.stopped_at
							     ?: UINT64_MAX };
	session->unfilled_events += last_calls_replay(&flight, session->options->last_calls,
						      session->clock, &thread->shadow, take_events,
						      &(struct replay){ session, thread });
}

void events_read(struct session *session, struct traced_thread *thread, bool is_last)
{
	if (session->options->last_calls) {
		if (is_last)
			read_last_calls(session, thread);
		return;
	}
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
