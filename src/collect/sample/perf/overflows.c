#include "collect/sample/perf/overflows.h"

// The gap may hold this many samples of each thread, on average.
enum { MAX_DROPPED_PER_THREAD = 8, MAX_ADDED_WEIGHT = 7 };

static struct ring_overflow *ring_at(struct overflows *overflows, uint32_t ring)
{
	array_extend(&overflows->by_ring, (size_t)ring + 1);
	return &overflows->by_ring.items[ring];
}

static void find_crowd(struct ring_overflow *ring)
{
	struct pid_list *crowd = &ring->crowd;
	crowd->count = 0;
	for (size_t i = 0; i < MIN(ring->sample_count, (uint64_t)RECENT_SAMPLES); i++)
		array_push(crowd, ring->recent[i]);
	pid_list_sort(crowd);
	size_t distinct = 0;
	array_for_each (tid, crowd)
		if (!distinct || *tid != crowd->items[distinct - 1])
			crowd->items[distinct++] = *tid;
	crowd->count = distinct;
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
	find_crowd(ring);
	if (count > ring->crowd.count * MAX_DROPPED_PER_THREAD)
		return;
	ring->owed += count;
	ring->expires_at = ring->sample_count + ring->owed + RECENT_SAMPLES / 8;
}

void overflows_weigh(struct overflows *overflows, struct message *sample)
{
	struct ring_overflow *ring = ring_at(overflows, sample->sample.ring);
	ring->recent[ring->sample_count++ % RECENT_SAMPLES] = sample->tid;
	if (ring->sample_count > ring->expires_at)
		ring->owed = 0;
	if (!ring->owed || !pid_list_has(&ring->crowd, sample->tid))
		return;
	uint64_t added = MIN(ring->owed, (uint64_t)MAX_ADDED_WEIGHT * (1 + sample->sample.skipped));
	sample->sample.skipped += added;
	ring->owed -= added;
	overflows->made_up += added;
}

void overflows_release(struct overflows *overflows)
{
	array_for_each (ring, &overflows->by_ring)
		free(ring->crowd.items);
	free(overflows->by_ring.items);
}
