#include "collect/trace/last_calls.h"

#include "collect/trace/trigger.h"

enum { EVENT_SIZE = sizeof(struct trace_event), MAX_UNFILLED = 4 };

struct event_list {
	struct trace_event *items;
	size_t count, capacity;
};

// Returns how many events were lost.
static uint64_t copy_ring(const struct flight_thread *thread, uint64_t position,
			  struct event_list *out)
{
	uint64_t size = thread->ring_size;
	uint64_t end =
		position + (thread->has_laps ? size : (thread->head_offset - position) % size);
	uint64_t lost = 0;
	// A signal handler that runs for long, or never returns, leaves the interrupted event
	// unfilled.
	for (int unfilled = 0; position < end && unfilled < MAX_UNFILLED; position += EVENT_SIZE) {
		const struct trace_event *event = trace_event_at(thread->ring, position, size);
		uint32_t code = __atomic_load_n(&event->code, __ATOMIC_ACQUIRE);
		if (thread->has_laps && !trace_is_filled(code, trace_lap(position, size))) {
			unfilled++;
			continue;
		}
		if (trace_kind_of(code) != TRACE_DATA && event->ticks > thread->end_ticks)
			break;
		array_push(out, (struct trace_event){ event->ticks, event->sp, code });
		lost += unfilled;
		unfilled = 0;
	}
	return lost;
}

uint64_t last_calls_replay(const struct flight_thread *thread, uint64_t calls,
			   struct tick_clock clock, struct shadow_stack *shadow, event_taker *taker,
			   void *context)
{
	const struct flight_callers *callers =
		&thread->log->lists[__atomic_load_n(&thread->log->current, __ATOMIC_ACQUIRE) % 2];
	uint32_t caller_count = callers->count;
	uint64_t position = callers->position / EVENT_SIZE * EVENT_SIZE;
	AUTO_ARRAY struct event_list events = { 0 };
	for (uint32_t i = 0; i < MIN(caller_count, FLIGHT_MAX_CALLERS); i++)
		array_push(&events, callers->events[i]);
	size_t ring_start = events.count;
	uint64_t lost = copy_ring(thread, position ?: thread->ring_size, &events);

	size_t first = events.count;
	for (size_t i = events.count; i-- > ring_start && calls;) {
		if (trace_is_entry(trace_kind_of(events.items[i].code))) {
			first = i;
			calls--;
		}
	}
	// A ring is kept whole if it holds the thread's whole life, or nothing but returns.
	if ((calls && !position) || first == events.count)
		first = ring_start;
	if (first == events.count)
		return lost;
	uint64_t min_duration_ns = shadow_stack_mute(shadow);
	taker(context, events.items, first);
	shadow_stack_set_time(shadow, tick_clock_ns(clock, events.items[first].ticks));
	shadow_stack_unmute(shadow, min_duration_ns);
	taker(context, events.items + first, events.count - first);
	return lost;
}

void last_calls_end(const struct flight_control *control, struct tick_clock clock,
		    struct shadow_stack *shadow, uint64_t alive_ns, uint64_t lag_ns)
{
	uint64_t fired_ns =
		trigger_has_fired(control) ? tick_clock_ns(clock, control->stopped_at) : UINT64_MAX;
	uint64_t end_ns = MIN(alive_ns, fired_ns);
	shadow_stack_set_time(shadow, end_ns - MIN(lag_ns, end_ns));
	bool goes_on = trigger_has_fired(control) &&
		       (fired_ns <= alive_ns || fired_ns <= shadow->time_ns + lag_ns);
	shadow_stack_end_all(shadow, goes_on ? STEP_SUSPEND : STEP_INFERRED_END);
	call_log_flush(&shadow->log);
}
