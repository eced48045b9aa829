#include "analysis/profile/metrics.h"

#include "base/text.h"

struct loading {
	struct profile *profile;
	const struct selection *selection;
	bool has_time;
	size_t first_column;
};

static void add_batch(void *context, const struct event_batch *batch)
{
	const struct loading *loading = context;
	struct profile *profile = loading->profile;
	const uint64_t *threads = batch->columns[loading->has_time ? SAMPLE_THREAD : INSN_THREAD];
	const uint64_t *stacks = batch->columns[loading->has_time ? SAMPLE_STACK : INSN_STACK];
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t time_ns = loading->has_time ? batch->columns[SAMPLE_TIME][i] : 0;
		if (!selection_keeps(loading->selection, time_ns, threads[i], stacks[i]))
			continue;
		uint32_t location = profile->rec->stacks.items[stacks[i]].location;
		size_t column = loading->first_column;
		array_for_each (metric, &profile->metrics) {
			// Most rows have only one metric, and pages that stay untouched cost
			// nothing.
			uint64_t value = batch->columns[column++][i];
			if (!value)
				continue;
			metric->by_location[location] += value;
			metric->by_thread[threads[i]] += value;
			metric->total += value;
		}
	}
}

struct error *metrics_load(struct profile *profile, const struct selection *selection,
			   enum stream_id stream, size_t first)
{
	bool has_time = stream == STREAM_SAMPLES;
	struct loading loading = { profile, selection, has_time,
				   first + (has_time ? SAMPLE_FIRST_METRIC : INSN_FIRST_METRIC) };
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t count = stream_columns(profile->rec, stream, columns);
	for (size_t i = loading.first_column; i < count; i++)
		array_push(&profile->metrics,
			   (struct metric){
				   columns[i].name,
				   must_zalloc(profile->rec->locations.count, sizeof(uint64_t)),
				   .by_thread = must_zalloc(profile->rec->threads.count,
							    sizeof(uint64_t)),
				   .index = first + i - loading.first_column });
	return profile->metrics.count
		       ? recording_file_scan(profile->file, stream, add_batch, &loading)
		       : NULL;
}

const struct metric *metric_named(const struct profile *profile, const char *name)
{
	array_for_each (metric, &profile->metrics)
		if (text_equal(metric->name, name))
			return metric;
	return NULL;
}

uint64_t *profile_location_costs(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	uint64_t *costs = must_zalloc(rec->locations.count, sizeof(*costs));
	if (profile->own_costs)
		return memcpy(costs, profile->own_costs, rec->locations.count * sizeof(*costs));
	for (size_t id = 0; id < rec->stacks.count; id++)
		costs[rec->stacks.items[id].location] += profile->stack_costs[id];
	return costs;
}

uint64_t *sum_by_label(const struct recording *rec, const struct labels *labels,
		       const uint64_t *by_location)
{
	uint64_t *sums = must_zalloc(labels->list.count, sizeof(*sums));
	for (size_t id = 0; id < rec->locations.count; id++)
		if (by_location[id])
			sums[label_of_location(rec, labels, id)] += by_location[id];
	return sums;
}
