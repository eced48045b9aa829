#include "translator/tools/event_ring.h"

#include <sys/mman.h>
#include <time.h>

enum {
	EVENT_SIZE = sizeof(struct trace_event),
	// Later threads may be many.
	LARGE_RINGS = 16,
	LARGE_RING_SIZE = 4 << 20,
	SMALL_RING_SIZE = 512 << 10,
	STRETCHES = 8, // of a ring that sear reads; it is woken after each
};

static struct flight_control *const flight = &shared->tracing.flight;

// The code in the cache goes on writing events, but nobody reads them.
static void write_to_scratch(struct wire_call_trace *trace)
{
	if (!trace->last_cursor)
		trace->last_cursor = trace->writer.cursor;
	__atomic_store_n(&trace->writer.cursor, (uint64_t)trace->scratch, __ATOMIC_RELEASE);
	trace->writer.limit = trace->writer.cursor + sizeof(trace->scratch);
}

// The ring is never quite full, so that the cursor alone tells sear how much there is to read.
static bool wait_for_room(struct wire_call_trace *trace, uint64_t end)
{
	const struct timespec patience = { .tv_nsec = NS_PER_SECOND / 10 };
	shared_ring_doorbell();
	while (!wire_is_abandoned(shared)) {
		trace->waiting = true;
		if (end - (trace->tail ?: trace->ring_size) < trace->ring_size) {
			trace->waiting = false;
			return true;
		}
		system_call(SYS_futex, &trace->waiting, FUTEX_WAIT, true, &patience);
	}
	return false;
}

static void fold(struct thread *thread, uint64_t end)
{
	struct wire_call_trace *trace = trace_of(thread);
	struct wire_slot *slot = slot_of(thread);
	struct flight_ring ring = { trace->ring, trace->ring_size,
				    arch_frame_height(slot->frames + WIRE_MAX_FRAMES),
				    sizeof(slot->frames) + 1, .is_exact = true };
	flight_fold(&trace->flight, &ring, end);
}

// In the first lap, stretches start small and get their pages at once, while the clock stands
// still.
static void make_room(struct thread *thread, uint32_t block)
{
	enum { POPULATE_FOR_WRITING = 23 }; // advice that older headers lack
	(void)block;
	struct wire_call_trace *trace = trace_of(thread);
	if (trace->last_cursor || flight_has_stopped(flight)) {
		write_to_scratch(trace);
		return;
	}
	uint64_t offset = trace->writer.cursor - trace->ring_address;
	if (offset >= trace->ring_size) {
		trace->lap_start += trace->ring_size;
		trace->writer.cursor = trace->ring_address;
		offset = 0;
	}
	uint64_t whole = flight->ring_size ? FLIGHT_STRETCH : trace->ring_size / STRETCHES;
	uint64_t size = whole;
	if (trace->lap_start == trace->ring_size) {
		size = MIN(MAX(offset, PAGE_SIZE), whole);
		system_call(SYS_madvise, trace->writer.cursor, size, POPULATE_FOR_WRITING);
	}
	trace->writer.limit = trace->writer.cursor + size;
	if (flight->ring_size)
		fold(thread, trace->lap_start + offset + size);
	else if (size == whole && !wait_for_room(trace, trace->lap_start + offset + size))
		write_to_scratch(trace);
}

void event_ring_start(struct thread *thread, struct thread *maker, bool is_left_out)
{
	struct wire_call_trace *trace = trace_of(thread);
	trace->paused_at = trace_ticks();
	trace->inherited_lag = trace->writer.lag = maker ? trace_of(maker)->writer.lag : 0;
	trace->started_at = trace->paused_at - trace->inherited_lag;
	trace->lap_start = trace->ring_size = flight->ring_size
						      ?: thread->slot < LARGE_RINGS
							 ? LARGE_RING_SIZE
							 : SMALL_RING_SIZE;
	trace->writer.cursor = (uint64_t)trace->ring;
	__atomic_store_n(&trace->ring_address, trace->writer.cursor, __ATOMIC_RELEASE);
	if (is_left_out)
		write_to_scratch(trace);
	make_room(thread, 0);
}

// After the flight recorder has stopped, the lag stays as it was then. sear needs that to tell
// which events came too late.
void event_ring_pause_clock(struct thread *thread, bool pauses)
{
	struct wire_call_trace *trace = trace_of(thread);
	uint64_t now = trace_ticks();
	if (!pauses && flight_has_stopped(flight)) {
		now = MIN(now, flight->stopped_at);
		write_to_scratch(trace);
	}
	if (!pauses && now > trace->paused_at)
		trace->writer.lag += now - trace->paused_at;
	trace->paused_at = pauses ? now : 0;
}

struct trace_event event_ring_add(struct thread *thread, uint32_t code,
				  const struct wire_frame *frame)
{
	struct wire_call_trace *trace = trace_of(thread);
	struct wire_event_writer *writer = &trace->writer;
	struct trace_event event = { (trace->paused_at ?: trace_ticks()) - writer->lag,
				     arch_frame_height(frame), code };
	// A forked thread opens its maker's calls before sear knows of it, so it cannot wait.
	if (!thread->wire.pid && writer->cursor - trace->ring_address >= trace->ring_size / 2 &&
	    !flight->ring_size)
		return event;
	*(struct trace_event *)writer->cursor = event;
	__atomic_store_n(&writer->cursor, writer->cursor + EVENT_SIZE, __ATOMIC_RELEASE);
	if (writer->cursor >= writer->limit)
		make_room(thread, 0);
	return event;
}

void event_ring_emit(const struct probe *at, uint32_t code)
{
	arch_emit_event(at, IN_SLOT(trace.writer), code, make_room);
}

// It does in C what the code in the cache does.
uint64_t event_ring_measure(void)
{
	enum { ROUNDS = 8, EVENTS = 2 * TRACE_COST_CALLS };
	static volatile struct trace_event events[EVENTS];
	static volatile struct wire_event_writer writer;
	uint64_t best = UINT64_MAX;
	for (int round = 0; round < ROUNDS; round++) {
		writer.cursor = (uint64_t)events;
		writer.limit = (uint64_t)(events + EVENTS);
		uint64_t start = trace_ordered_ticks();
		while (writer.cursor < writer.limit) {
			volatile struct trace_event *event = (void *)writer.cursor;
			event->ticks = trace_ticks() - writer.lag;
			event->sp = event->code = round;
			writer.cursor = (uint64_t)(event + 1);
		}
		uint64_t ticks = trace_ordered_ticks() - start;
		best = MIN(best, ticks);
	}
	return best;
}
