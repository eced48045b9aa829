#include "analysis/profile/timeline.h"

static void add_sample(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		       uint64_t cost)
{
	struct timeline_thread *samples = &((struct timeline *)context)->items[thread];
	array_push(samples, (struct timeline_sample){ time_ns, stack, cost });
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct timeline_sample *)left)->time_ns,
		       ((const struct timeline_sample *)right)->time_ns);
}

static bool is_sorted(const struct timeline_thread *samples)
{
	for (size_t i = 1; i < samples->count; i++)
		if (samples->items[i].time_ns < samples->items[i - 1].time_ns)
			return false;
	return true;
}

struct error *timeline_load(const struct profile *profile, struct timeline *out)
{
	*out = (struct timeline){ 0 };
	array_extend(out, profile->rec->threads.count);
	struct error *err = (profile->has_time ? profile_scan : profile_scan_totals)(
		profile->file, &profile->filter, add_sample, out);
	array_for_each (samples, out)
		if (!is_sorted(samples))
			array_sort(samples, by_time);
	return err;
}

void timeline_release(struct timeline *timeline)
{
	array_for_each (samples, timeline)
		free(samples->items);
	free(timeline->items);
}
