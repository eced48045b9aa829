#include "translator/engine/ring.h"

#include <linux/futex.h>
#include <time.h>

#include "translator/engine/tool.h"

static void wake_reader(struct wire_thread *wire)
{
	wire->doorbell++;
	system_call(SYS_futex, &wire->doorbell, FUTEX_WAKE, 1);
}

static void wait_for_room(struct wire_thread *wire)
{
	for (uint32_t consumed; !wire_is_abandoned(shared);) {
		consumed = wire->consumed;
		// A full ring would look like an empty one, so a segment stays free.
		if ((uint32_t)wire->published - consumed < WIRE_RING_EVENTS - WIRE_SEGMENT_EVENTS)
			return;
		struct timespec patience = { 1, 0 };
		wake_reader(wire);
		// Emulators have no robust futexes.
		if (system_call(SYS_futex, &wire->consumed, FUTEX_WAIT, consumed, &patience) ==
			    -ETIMEDOUT &&
		    !wire->has_foreign_pid &&
		    system_call(SYS_kill, shared->recorder_pid, 0) == -ESRCH)
			shared->reader = 0;
	}
}

void ring_turn_segment(struct thread *thread)
{
	struct wire_thread *wire = &thread->wire;
	CALL_HOOKS(segment_end, thread);
	wire->published = wire_events_written(wire);
	wire->cursor = (uint64_t)&wire_ring(wire)[wire->published % WIRE_RING_EVENTS];
	if (wire->published % (WIRE_RING_EVENTS / 2) == 0)
		wake_reader(wire);
	wait_for_room(wire);
}

void ring_announce(struct thread *thread)
{
	thread->wire.published = wire_events_written(&thread->wire);
	wake_reader(&thread->wire);
}

void ring_close(struct wire_thread *wire)
{
	// From `ended` on, the slot may be another thread's, which a needless wake-up does not
	// harm.
	wire->ended = true;
	system_call(SYS_futex, &wire->doorbell, FUTEX_WAKE_OP, 1, 0, &wire->doorbell,
		    FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0));
}

void ring_add(struct thread *thread, uint32_t site, uint64_t value, uint32_t subject,
	      uint32_t stack)
{
	*(struct wire_event *)thread->wire.cursor = (struct wire_event){
		(value & WIRE_COUNTER_MASK) | (uint64_t)subject << WIRE_COUNTER_BITS, site, stack
	};
	atomic_signal_fence(memory_order_release);
	thread->wire.cursor += sizeof(struct wire_event);
	if (ring_is_at_segment_end(thread))
		ring_turn_segment(thread);
}

void ring_add_now(struct thread *thread, uint32_t site, uint32_t subject)
{
	ring_add(thread, site, wire_instruction_counter(&thread->wire), subject,
		 thread->registers[STACK_POINTER]);
}

void ring_notice(struct thread *thread, enum wire_notice notice, uint32_t block, uint32_t detail)
{
	ring_add(thread, wire_site(WIRE_NOTICE, block, 0), wire_instruction_counter(&thread->wire),
		 notice, detail);
}

void ring_skip(struct thread *thread)
{
	ring_add_now(thread, wire_site(WIRE_BLOCK, 0, 0), 0);
}
