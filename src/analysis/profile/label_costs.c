#include "analysis/profile/label_costs.h"

#include "analysis/profile/edge_totals.h"
#include "analysis/profile/metrics.h"

// A stack at its place in depth-first order. Those that continue it follow, up to `end`.
struct ordered_stack {
	uint64_t total;
	uint32_t frame, end;
};

// Lays the stacks out in depth-first order. Each pass here reads the stack table in sequence, which
// is several times faster than walking the tree.
static struct ordered_stack *order_stacks(const struct profile *profile)
{
	struct subtree {
		uint64_t total;
		uint32_t size, next_place;
	};
	const struct recording *rec = profile->rec;
	const struct stack_node *stacks = rec->stacks.items;
	AUTO_FREE struct subtree *below = must_zalloc(rec->stacks.count, sizeof(*below));
	for (size_t id = rec->stacks.count; id-- > STACK_END_COUNT;) {
		below[stacks[id].parent].total += below[id].total += profile->stack_costs[id];
		below[stacks[id].parent].size += ++below[id].size;
	}
	for (size_t id = 1; id < STACK_END_COUNT; id++)
		below[id].next_place = below[id - 1].next_place + below[id - 1].size;
	struct ordered_stack *ordered = must_zalloc(rec->stacks.count, sizeof(*ordered));
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		uint32_t place = below[stacks[id].parent].next_place;
		below[stacks[id].parent].next_place += below[id].size;
		below[id].next_place = place + 1;
		ordered[place] =
			(struct ordered_stack){ below[id].total,
						rec->location_frames.items[stacks[id].location],
						place + below[id].size };
	}
	return ordered;
}

// A label counts towards its total only at its outermost frame in each stack.
static void add_stack_totals(const struct profile *profile, const struct labels *labels,
			     struct label_cost *costs)
{
	if (!profile->total) // as in a trace of the heap alone, which may have millions of stacks
		return;
	const struct recording *rec = profile->rec;
	AUTO_FREE struct ordered_stack *ordered = order_stacks(profile);
	AUTO_FREE uint32_t *open_until = must_zalloc(labels->list.count, sizeof(*open_until));
	for (size_t place = 0; place < rec->stacks.count - STACK_END_COUNT; place++) {
		uint32_t frame = ordered[place].frame;
		do {
			uint32_t label = labels->of_frame[frame];
			if (place >= open_until[label]) {
				costs[label].total += ordered[place].total;
				open_until[label] = ordered[place].end;
			}
		} while ((frame = rec->frames.items[frame].inlined_into));
	}
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		costs[0].total += profile->stack_costs[end];
}

static void add_calls(const struct recording *rec, const struct labels *labels, uint32_t location,
		      uint64_t calls, struct label_cost *costs)
{
	struct label_cost *cost = &costs[labels->of_frame[outermost_frame(rec, location)]];
	cost->calls += calls;
	cost->has_calls = true;
}

static void count_calls(const struct profile *profile, const struct labels *labels,
			struct label_cost *costs)
{
	const struct recording *rec = profile->rec;
	array_for_each (edge, &profile->edges)
		add_calls(rec, labels, edge->callee, edge->calls, costs);
	for (size_t id = 0; !profile->edges.count && id < rec->stacks.count; id++)
		if (profile->stack_calls[id])
			add_calls(rec, labels, rec->stacks.items[id].location,
				  profile->stack_calls[id], costs);
	// A sampled tree lacks the calls of some functions, and a label may stand for several.
	for (size_t id = STACK_END_COUNT; profile_table_error(profile) && id < rec->stacks.count;
	     id++) {
		if (!profile->stack_costs[id] || profile->stack_calls[id] ||
		    is_hidden_call(rec, id))
			continue;
		struct label_cost *cost = &costs[labels->of_frame[outermost_frame(
			rec, rec->stacks.items[id].location)]];
		cost->calls = 0;
		cost->has_calls = false;
	}
}

static void split_partly_inlined(const struct profile *profile, const struct labels *labels,
				 struct label_cost *costs)
{
	const struct recording *rec = profile->rec;
	const uint32_t *label_of = labels->of_frame;
	for (uint32_t id = 0; id < rec->locations.count; id++) {
		if (!profile->own_costs[id])
			continue;
		uint32_t holder = label_of[outermost_frame(rec, id)];
		uint32_t frame = rec->location_frames.items[id];
		if (label_of[frame] == holder)
			costs[holder].self_in_calls += profile->own_costs[id];
		for (; frame; frame = rec->frames.items[frame].inlined_into)
			if (label_of[frame] != holder && costs[label_of[frame]].has_calls)
				costs[label_of[frame]].is_partly_inlined = true;
	}
	array_for_each (edge, &profile->edges) {
		uint32_t callee = label_of[outermost_frame(rec, edge->callee)];
		if (label_of[outermost_frame(rec, edge->site)] != callee)
			costs[callee].total_in_calls += edge->outermost;
	}
}

// Calling contexts lack inline frames, but still give exact totals by module, because inlining
// never crosses modules.
static bool contexts_give_totals(const struct profile *profile, const struct labels *labels)
{
	return labels->grouping == BY_MODULE && !profile->lacks_callers &&
	       !profile->lumps_contexts && !profile->metric;
}

struct label_cost *label_costs_make(const struct profile *profile, const struct labels *labels)
{
	struct label_cost *costs = must_zalloc(labels->list.count, sizeof(*costs));
	AUTO_FREE uint64_t *own = profile->own_costs ? NULL : profile_location_costs(profile);
	AUTO_FREE uint64_t *self = sum_by_label(profile->rec, labels, own ?: profile->own_costs);
	if (profile_uses_edges(profile) && !contexts_give_totals(profile, labels))
		edge_totals_add(profile, labels, costs);
	else
		add_stack_totals(profile, labels, costs);
	for (size_t label = 0; label < labels->list.count; label++) {
		costs[label].self = self[label];
		costs[label].lacks_total = profile->lacks_totals;
		costs[label].is_bound &= costs[label].total > self[label];
		costs[label].total = MAX(costs[label].total, self[label]);
	}
	if (!profile->kind->has_calls || labels->grouping != BY_FUNCTION)
		return costs;
	count_calls(profile, labels, costs);
	// The calls of functions that were folded into one label may lie inside one another.
	if (profile->own_costs && profile->edges.count && !labels->folded_names.entries.count)
		split_partly_inlined(profile, labels, costs);
	return costs;
}

struct percent_text label_total_share(const struct label_cost *cost, const struct profile *profile)
{
	return cost->lacks_total ? (struct percent_text){ "?" }
				 : bounded_percent_of(cost->total, profile->total, cost->is_bound);
}

bool label_costs_have_partly_inlined(const struct label_cost *costs, const struct labels *labels)
{
	for (size_t label = 0; label < labels->list.count; label++)
		if (costs[label].is_partly_inlined)
			return true;
	return false;
}
