#include "collect/sample/shared/counter_deltas.h"

struct counter_values counter_deltas_next(struct counter_deltas *deltas, pid_t tid, uint32_t ring,
					  const struct counter_values *totals)
{
	uint32_t *index = map_slot(&deltas->by_thread_and_ring, map_pair(tid, ring));
	if (!*index)
		*index = array_push(&deltas->totals, (struct counter_values){ 0 }) + 1;
	struct counter_values *before = &deltas->totals.items[*index - 1];
	struct counter_values change;
	// A thread that execs takes over the id of its process, but brings its own totals.
	for (size_t i = 0; i < MAX_GROUP_EVENTS; i++)
		change.of[i] = totals->of[i] - MIN(before->of[i], totals->of[i]);
	*before = *totals;
	return change;
}

void counter_deltas_restart(struct counter_deltas *deltas, pid_t tid, size_t ring_count)
{
	for (uint32_t ring = 0; ring < ring_count; ring++) {
		uint32_t index = map_get(&deltas->by_thread_and_ring, map_pair(tid, ring));
		if (index)
			deltas->totals.items[index - 1] = (struct counter_values){ 0 };
	}
}

void counter_deltas_release(struct counter_deltas *deltas)
{
	map_release(&deltas->by_thread_and_ring);
	free(deltas->totals.items);
}
