#include "export/html/html_events.h"

#include "export/paths.h"

enum { MAX_STEPS = 500, MAX_LANES = 64, LEAST_SAMPLES_IN_STEP = 4 };

struct loading {
	const struct profile *profile;
	const uint32_t *node_of_stack;
	struct page_events *out;
	uint32_t *latest; // by node: the index of its last event, plus one
	uint64_t first_ns, last_ns;
};

static void widen_span(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		       uint64_t cost)
{
	(void)thread, (void)stack;
	struct loading *loading = context;
	loading->first_ns = MIN(loading->first_ns, time_ns);
	loading->last_ns = MAX(loading->last_ns,
			       time_ns + (loading->profile->kind->cost_is_ns ? cost - 1 : 0));
}

// A step is 1, 2 or 5 times a power of ten, so that a range can be typed after --from and --to.
static void choose_steps(const struct loading *loading)
{
	static const uint64_t factors[] = { 1, 2, 5 };
	struct page_events *out = loading->out;
	out->period_ns = MIN(recording_number(loading->profile->rec, FACT_PERIOD_NS), UINT32_MAX);
	uint64_t least_ns = MAX((loading->last_ns - loading->first_ns) / (MAX_STEPS - 2) + 1,
				out->period_ns * LEAST_SAMPLES_IN_STEP);
	for (uint64_t power = 1; out->step_ns < least_ns; power *= 10)
		for (size_t i = 0; i < COUNT_OF(factors) && out->step_ns < least_ns; i++)
			out->step_ns = power * factors[i];
	// The timeline starts at 0, as most runs are busy almost from their start, unless that
	// would take too many steps.
	if (loading->last_ns / out->step_ns >= MAX_STEPS)
		out->start_ns = loading->first_ns / out->step_ns * out->step_ns;
	out->steps = (loading->last_ns - out->start_ns) / out->step_ns + 1;
}

static int by_falling_cost(const void *left, const void *right, void *context)
{
	const uint64_t *costs = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	return COMPARE(costs[b], costs[a]) ?: COMPARE(a, b);
}

static void choose_lanes(struct loading *loading)
{
	const struct profile *profile = loading->profile;
	AUTO_FREE uint32_t *threads = must_zalloc(profile->rec->threads.count, sizeof(*threads));
	size_t count = 0;
	for (uint32_t id = 0; id < profile->rec->threads.count; id++)
		if (profile->thread_costs[id])
			threads[count++] = id;
	qsort_r(threads, count, sizeof(*threads), by_falling_cost, profile->thread_costs);
	loading->out->own_lanes = MIN(count, (size_t)MAX_LANES);
	for (size_t i = 0; i < count; i++) {
		loading->out->lane_of[threads[i]] = MIN(i, (size_t)MAX_LANES);
		if (i <= MAX_LANES)
			array_push(&loading->out->lanes,
				   i < MAX_LANES ? thread_title(profile->rec, threads[i])
						 : string_format("%zu more", count - i));
	}
}

static bool share_a_cell(const struct page_event *a, const struct page_event *b)
{
	return a->node == b->node && a->lane == b->lane && a->step == b->step;
}

static void add_event(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		      uint64_t cost)
{
	struct loading *loading = context;
	struct page_events *out = loading->out;
	while (cost) {
		uint64_t step = MIN((time_ns - out->start_ns) / out->step_ns, out->steps - 1);
		uint64_t left_ns = out->start_ns + (step + 1) * out->step_ns - time_ns;
		uint64_t piece = loading->profile->kind->cost_is_ns && step + 1 < out->steps
					 ? MIN(cost, left_ns)
					 : cost;
		struct page_event event = { loading->node_of_stack[stack],
					    loading->out->lane_of[thread], step };
		uint32_t *index = &loading->latest[event.node];
		if (!*index || !share_a_cell(&out->list.items[*index - 1], &event))
			*index = array_push(&out->list, event) + 1;
		out->list.items[*index - 1].cost += piece;
		cost -= piece;
		time_ns += piece;
	}
}

// A stable counting sort, whose keys are below `limit`.
static void sort_by(struct page_events *events, size_t limit, bool by_node)
{
	AUTO_FREE uint32_t *starts = must_zalloc(limit + 1, sizeof(*starts));
	struct page_event *sorted = must_zalloc(events->list.count, sizeof(*sorted));
	array_for_each (event, &events->list)
		starts[1 +
		       (by_node ? event->node : (uint32_t)event->lane * MAX_STEPS + event->step)]++;
	for (size_t key = 1; key < limit; key++)
		starts[key] += starts[key - 1];
	array_for_each (event, &events->list)
		sorted[starts[by_node ? event->node
				      : (uint32_t)event->lane * MAX_STEPS + event->step]++] =
			*event;
	free(events->list.items);
	events->list.items = sorted;
	events->list.capacity = events->list.count;
}

static void sort_and_merge(struct page_events *events, size_t node_count)
{
	sort_by(events, (size_t)(MAX_LANES + 1) * MAX_STEPS, false);
	sort_by(events, node_count, true);
	size_t kept = 0;
	array_for_each (event, &events->list) {
		if (kept && share_a_cell(&events->list.items[kept - 1], event))
			events->list.items[kept - 1].cost += event->cost;
		else
			events->list.items[kept++] = *event;
	}
	events->list.count = kept;
}

struct error *page_events_load(const struct profile *profile, const uint32_t *node_of_stack,
			       size_t node_count, struct page_events *out)
{
	out->lane_of = must_zalloc(profile->rec->threads.count, sizeof(*out->lane_of));
	AUTO_FREE uint32_t *latest = must_zalloc(node_count, sizeof(*latest));
	struct loading loading = { profile, node_of_stack, out, latest, .first_ns = UINT64_MAX };
	struct error *err = profile_scan(profile->file, &profile->filter, widen_span, &loading);
	if (err)
		return err;
	loading.first_ns = MIN(loading.first_ns, loading.last_ns);
	choose_steps(&loading);
	choose_lanes(&loading);
	err = profile_scan(profile->file, &profile->filter, add_event, &loading);
	sort_and_merge(out, node_count);
	return err;
}

void page_events_release(struct page_events *events)
{
	free(events->list.items);
	free(events->lane_of);
	string_list_release(&events->lanes);
}
