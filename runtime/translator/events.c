#include "translator/events.h"

#include <linux/futex.h>
#include <time.h>

static void ring_doorbell(struct wire_thread *wire)
{
	wire->doorbell++;
	system_call(SYS_futex, &wire->doorbell, FUTEX_WAKE, 1);
}

uint64_t events_instruction_count(struct thread *thread)
{
	const struct wire_event *ring = wire_ring(&thread->wire);
	for (uint64_t end = wire_events_written(&thread->wire); thread->events_summed < end;) {
		const struct wire_event *event = &ring[thread->events_summed++ % WIRE_RING_EVENTS];
		thread->counted_by_events += wire_site_length(event->site);
		if (wire_site_kind(event->site) == WIRE_NOTICE &&
		    wire_event_subject(event) == WIRE_UNDO)
			thread->counted_by_events -= event->stack;
	}
	return thread->counted_by_events + wire_clock(&thread->wire);
}

static void wait_for_room(struct wire_thread *wire)
{
	for (uint32_t consumed; !wire_is_abandoned(shared);) {
		consumed = wire->consumed;
		// A full ring would look like an empty one, so a segment stays free.
		if ((uint32_t)wire->published - consumed < WIRE_RING_EVENTS - WIRE_SEGMENT_EVENTS)
			return;
		struct timespec patience = { 1, 0 };
		ring_doorbell(wire);
		// Emulators have no robust futexes.
		if (system_call(SYS_futex, &wire->consumed, FUTEX_WAIT, consumed, &patience) ==
			    -ETIMEDOUT &&
		    !wire->has_foreign_pid &&
		    system_call(SYS_kill, shared->recorder_pid, 0) == -ESRCH)
			shared->reader = 0;
	}
}

void events_turn_segment(struct thread *thread)
{
	struct wire_thread *wire = &thread->wire;
	if (shared->hermetic)
		events_instruction_count(thread);
	wire->published = wire_events_written(wire);
	wire->cursor = (uint64_t)&wire_ring(wire)[wire->published % WIRE_RING_EVENTS];
	if (wire->published % (WIRE_RING_EVENTS / 2) == 0)
		ring_doorbell(wire);
	wait_for_room(wire);
}

void events_announce(struct thread *thread)
{
	thread->wire.published = wire_events_written(&thread->wire);
	ring_doorbell(&thread->wire);
}

void events_end(struct wire_thread *wire)
{
	// From `ended` on, the slot may be another thread's, which a needless wake-up does not
	// harm.
	wire->ended = true;
	system_call(SYS_futex, &wire->doorbell, FUTEX_WAKE_OP, 1, 0, &wire->doorbell,
		    FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0));
}

void event_add(struct thread *thread, uint32_t site, uint64_t value, uint32_t subject,
	       uint32_t stack)
{
	*(struct wire_event *)thread->wire.cursor = (struct wire_event){
		(value & WIRE_CLOCK_MASK) | (uint64_t)subject << WIRE_CLOCK_BITS, site, stack
	};
	atomic_signal_fence(memory_order_release);
	thread->wire.cursor += sizeof(struct wire_event);
	if (events_are_at_segment_end(thread))
		events_turn_segment(thread);
}

void event_add_now(struct thread *thread, uint32_t site, uint32_t subject)
{
	event_add(thread, site, wire_clock(&thread->wire), subject, thread->registers[RSP]);
}

void event_notice(struct thread *thread, enum wire_notice notice, uint32_t block, uint32_t detail)
{
	event_add(thread, wire_site(WIRE_NOTICE, block, 0), wire_clock(&thread->wire), notice,
		  detail);
}
