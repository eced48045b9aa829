#include "analysis/profile/thread_costs.h"

struct summing {
	const uint32_t *renumbered;
	bool by_thread;
	struct thread_costs *costs;
	struct map index_of; // from thread and stack to an index into `costs`, plus one
};

static void add_cost(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		     uint64_t cost)
{
	(void)time_ns;
	struct summing *summing = context;
	struct thread_cost key = { summing->by_thread ? thread : 0,
				   summing->renumbered ? summing->renumbered[stack] : stack, 0 };
	uint32_t *index = map_slot(&summing->index_of, map_pair(key.thread, key.stack));
	if (!*index)
		*index = array_push(summing->costs, key) + 1;
	summing->costs->items[*index - 1].cost += cost;
}

struct error *thread_costs_load(const struct recording_file *file, const struct filter *filter,
				const uint32_t *renumbered, bool by_thread,
				struct thread_costs *out)
{
	struct summing summing = { renumbered, by_thread, out };
	struct error *err = profile_scan_totals(file, filter, add_cost, &summing);
	map_release(&summing.index_of);
	return err;
}
