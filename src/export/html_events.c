#include "export/html_events.h"

#include "export/paths.h"

enum { MAX_STEPS = 500, MAX_LANES = 64, LEAST_SAMPLES_IN_STEP = 4 };

struct loading {
	const struct profile *profile;
	const uint32_t *node_of_stack;
	struct page_events *out;
	uint16_t *lane_of;   // by thread
	struct map index_of; // plus one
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
	uint64_t least_ns =
		MAX((loading->last_ns - loading->first_ns) / (MAX_STEPS - 2) + 1,
		    MIN(recording_number(loading->profile->rec, "period_ns"), UINT32_MAX) *
			    LEAST_SAMPLES_IN_STEP);
	for (uint64_t power = 1; out->step_ns < least_ns; power *= 10)
		for (size_t i = 0; i < COUNT_OF(factors) && out->step_ns < least_ns; i++)
			out->step_ns = power * factors[i];
	// Most runs are busy almost from their start.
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
	for (size_t i = 0; i < count; i++) {
		loading->lane_of[threads[i]] = MIN(i, (size_t)MAX_LANES);
		if (i <= MAX_LANES)
			array_push(&loading->out->lanes,
				   i < MAX_LANES ? thread_title(profile->rec, threads[i])
						 : string_format("%zu more", count - i));
	}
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
		struct page_event event = { loading->node_of_stack[stack], loading->lane_of[thread],
					    step };
		uint32_t *index = map_slot(
			&loading->index_of,
			map_pair(event.node, (uint32_t)event.lane * MAX_STEPS + event.step));
		if (!*index)
			*index = array_push(&out->list, event) + 1;
		out->list.items[*index - 1].cost += piece;
		cost -= piece;
		time_ns += piece;
	}
}

static int by_node(const void *left, const void *right)
{
	const struct page_event *a = left;
	const struct page_event *b = right;
	return COMPARE(a->node, b->node) ?: COMPARE(a->lane, b->lane) ?: COMPARE(a->step, b->step);
}

struct error *page_events_load(const struct profile *profile, const uint32_t *node_of_stack,
			       struct page_events *out)
{
	AUTO_FREE uint16_t *lane_of = must_zalloc(profile->rec->threads.count, sizeof(*lane_of));
	struct loading loading = { profile, node_of_stack, out, lane_of, .first_ns = UINT64_MAX };
	struct error *err = profile_scan(profile->file, &profile->filter, widen_span, &loading);
	if (err)
		return err;
	loading.first_ns = MIN(loading.first_ns, loading.last_ns);
	choose_steps(&loading);
	choose_lanes(&loading);
	err = profile_scan(profile->file, &profile->filter, add_event, &loading);
	map_release(&loading.index_of);
	array_sort(&out->list, by_node);
	return err;
}

void page_events_release(struct page_events *events)
{
	free(events->list.items);
	string_list_release(&events->lanes);
}
