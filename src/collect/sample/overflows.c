#include "collect/sample/overflows.h"

#include "base/clock.h"

#define LONGEST_GAP_NS NS_PER_SECOND
// In a crowd each thread has the CPU for a tick of the kernel, or a few.
#define LEAST_CHANGE_RATE 0.05F

enum { SMOOTHING = 64, MAX_ADDED_WEIGHT = 7 };

static struct ring_overflow *ring_at(struct overflows *overflows, uint32_t ring)
{
	array_extend(&overflows->by_ring, (size_t)ring + 1);
	return &overflows->by_ring.items[ring];
}

void overflows_add(struct overflows *overflows, const struct events *events,
		   const struct message *message)
{
	// Counters, and the time that threads wait, are kept by thread.
	if (events->value_count || events->follows_waits)
		return;
	struct ring_overflow *ring = ring_at(overflows, message->lost.ring);
	// The message also counts the other records that the ring had no room for.
	uint64_t dropped = events->counts_loss ? events_lost_in_ring(events, message->lost.ring)
			   : events->switches_are_on ? ring->dropped
						     : ring->dropped + message->lost.count;
	uint64_t count = MIN(dropped - MIN(ring->dropped, dropped), message->lost.count);
	ring->dropped += count;
	if (ring->change_rate >= LEAST_CHANGE_RATE && count * events->period_ns <= LONGEST_GAP_NS)
		ring->owed += count;
}

void overflows_weigh(struct overflows *overflows, struct message *sample)
{
	struct ring_overflow *ring = ring_at(overflows, sample->sample.ring);
	ring->change_rate +=
		((float)(sample->tid != ring->last_tid) - ring->change_rate) / SMOOTHING;
	ring->last_tid = sample->tid;
	uint64_t added = MIN(ring->owed, (uint64_t)MAX_ADDED_WEIGHT * (1 + sample->sample.skipped));
	sample->sample.skipped += added;
	ring->owed -= added;
	overflows->made_up += added;
}

void overflows_release(struct overflows *overflows)
{
	free(overflows->by_ring.items);
}
