#include "analysis/profile.h"

#include "analysis/selection.h"

struct scan {
	struct selection selection;
	uint64_t unfiltered_total;
	cost_visitor *visit;
	void *context;
};

static void scan_batch(void *context, const struct event_batch *batch)
{
	struct scan *scan = context;
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t time_ns = batch->columns[SAMPLE_TIME][i];
		uint32_t thread = batch->columns[SAMPLE_THREAD][i];
		uint32_t stack = batch->columns[SAMPLE_STACK][i];
		uint64_t cost = batch->columns[SAMPLE_FIRST_METRIC][i];
		scan->unfiltered_total += cost;
		if (selection_keeps(&scan->selection, time_ns, thread, stack))
			scan->visit(scan->context, time_ns, thread, stack, cost);
	}
}

static struct error *run_scan(const struct recording_file *file, const struct filter *filter,
			      struct scan *scan)
{
	struct error *err = selection_make(file->rec, filter, &scan->selection);
	if (!err)
		err = recording_file_scan(file, STREAM_SAMPLES, scan_batch, scan);
	selection_release(&scan->selection);
	return err;
}

struct error *profile_scan(const struct recording_file *file, const struct filter *filter,
			   cost_visitor *visit, void *context)
{
	return run_scan(file, filter, &(struct scan){ .visit = visit, .context = context });
}

static void add_cost(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		     uint64_t cost)
{
	(void)time_ns;
	struct profile *profile = context;
	profile->stack_costs[stack] += cost;
	profile->thread_costs[thread] += cost;
	profile->end_costs[profile->stack_ends[stack]] += cost;
	profile->total += cost;
}

struct error *profile_load(const struct recording_file *file, const struct filter *filter,
			   struct profile **out)
{
	const struct recording *rec = file->rec;
	AUTO(profile_drop) struct profile *profile = NEW(struct profile);
	profile->rec = rec;
	profile->stack_costs = must_zalloc(rec->stacks.count, sizeof(uint64_t));
	profile->thread_costs = must_zalloc(rec->threads.count, sizeof(uint64_t));
	profile->stack_ends = must_zalloc(rec->stacks.count, 1);
	for (size_t i = 0; i < rec->stacks.count; i++)
		profile->stack_ends[i] =
			i < STACK_END_COUNT ? i : profile->stack_ends[rec->stacks.items[i].parent];
	struct scan scan = { .visit = add_cost, .context = profile };
	struct error *err = run_scan(file, filter, &scan);
	if (err)
		return err;
	profile->unfiltered_total = scan.unfiltered_total;
	*out = take(&profile);
	return NULL;
}

uint64_t profile_cut_cost(const struct profile *profile)
{
	return profile->total - profile->end_costs[STACK_COMPLETE] -
	       profile->end_costs[STACK_INFERRED];
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free(profile->stack_costs);
	free(profile->thread_costs);
	free(profile->stack_ends);
	free(profile);
}
