#include "collect/trace/translated_events.h"

#include "base/futex.h"
#include "collect/trace/last_calls.h"
#include "collect/trace/shared_memory.h"

enum { EVENT_SIZE = sizeof(struct trace_event), PARTS = 16 };

void event_reader_start(struct event_reader *reader, struct wire_call_trace *trace,
			struct tick_clock clock)
{
	uint64_t size = FLIGHT_STRETCH;
	while (size < trace->ring_size && size < FLIGHT_MAX_RING_SIZE)
		size *= 2;
	*reader = (struct event_reader){ trace, clock, size, size };
}

static void take_event(struct event_reader *reader, struct trace_event event)
{
	struct shadow_stack *shadow = &reader->shadow;
	enum trace_kind kind = trace_kind_of(event.code);
	uint32_t function = (event.code >> TRACE_NUMBER_SHIFT) % WIRE_MAX_TRACED;
	shadow_stack_set_time(shadow, tick_clock_ns(reader->clock, event.ticks));
	if (kind <= TRACE_TAIL_EXIT)
		shadow_stack_add(shadow, kind, function, event.sp);
	else if (kind == TRACE_RESUME)
		shadow_stack_add_resumed(shadow, function, event.sp);
	else if (kind == TRACE_GAP)
		shadow_stack_lose_callers(shadow);
	else
		shadow_stack_end_from(shadow, event.sp,
				      kind == TRACE_SUSPEND ? STEP_SUSPEND : STEP_INFERRED_END);
}

static void take_events(void *context, const struct trace_event *events, size_t count)
{
	struct event_reader *reader = context;
	for (const struct trace_event *end = events + count; events < end;) {
		events += shadow_stack_add_ordinary(&reader->shadow, events, end - events, 0,
						    reader->clock);
		if (events < end)
			take_event(reader, *events++);
	}
}

static uint64_t head_offset(const struct wire_call_trace *trace)
{
	uint64_t cursor = SHARED_LOAD(&trace->writer.cursor);
	return ((SHARED_LOAD(&trace->last_cursor) ?: cursor) - trace->ring_address) / EVENT_SIZE *
	       EVENT_SIZE;
}

void event_reader_read(struct event_reader *reader)
{
	struct wire_call_trace *trace = reader->trace;
	const uint64_t size = reader->ring_size, start = reader->position;
	for (uint64_t end = start + (head_offset(trace) - start) % size; reader->position < end;) {
		uint64_t part = MIN(end - reader->position,
				    size / PARTS - reader->position % (size / PARTS));
		take_events(reader, trace_event_at(trace->ring, reader->position, size),
			    part / EVENT_SIZE);
		trace->tail = reader->position += part;
		if (atomic_exchange(&trace->waiting, false))
			futex_wake_all(&trace->waiting);
	}
}

void event_reader_read_last(struct event_reader *reader, uint64_t calls, uint64_t end_ticks)
{
	struct wire_call_trace *trace = reader->trace;
	struct flight_thread thread = { &trace->flight, trace->ring, reader->ring_size,
					.head_offset = head_offset(trace), .end_ticks = end_ticks };
	reader->position = MAX(trace->lap_start + thread.head_offset, reader->ring_size);
	last_calls_replay(&thread, calls, reader->clock, &reader->shadow, take_events, reader);
}

uint64_t event_reader_calls(const struct event_reader *reader)
{
	return (reader->position - reader->ring_size) / EVENT_SIZE / 2;
}
