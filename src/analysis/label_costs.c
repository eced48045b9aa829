#include "analysis/label_costs.h"

#include "analysis/edge_totals.h"
#include "analysis/metrics.h"
#include "analysis/tree.h"
#include "base/text.h"

// A label counts towards its total only at its outermost node on each path.
static void add_tree_totals(const struct profile *profile, const struct labels *labels,
			    struct label_cost *costs)
{
	AUTO(tree_release) struct tree tree = { 0 };
	tree_top_down(profile, labels, true, &tree, NULL);
	AUTO_FREE uint32_t *on_path = must_zalloc(labels->list.count, sizeof(*on_path));
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	size_t depth = 0;
	for (uint32_t id = 0; (id = tree_next(&tree, id, true, &depth));) {
		const struct tree_node *node = &tree.nodes.items[id];
		while (path.count && path.count >= depth)
			on_path[path.items[--path.count]]--;
		array_push(&path, node->label);
		if (on_path[node->label]++ == 0)
			costs[node->label].total += node->total;
	}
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
}

// Inlining crosses no module. But contexts that were lumped together may hold any module.
static bool contexts_give_totals(const struct profile *profile, const struct labels *labels)
{
	if (labels->grouping != BY_MODULE || profile->lacks_callers ||
	    profile->end_costs[STACK_CUT_TOO_MANY])
		return false;
	array_for_each (function, &profile->rec->functions)
		if (text_equal(recording_text(profile->rec, function->name), "[small calls]"))
			return false;
	return true;
}

struct label_cost *label_costs_make(const struct profile *profile, const struct labels *labels)
{
	struct label_cost *costs = must_zalloc(labels->list.count, sizeof(*costs));
	AUTO_FREE uint64_t *own = profile_location_costs(profile);
	AUTO_FREE uint64_t *self = sum_by_label(profile->rec, labels, own);
	if (profile->totals_by_edges && !contexts_give_totals(profile, labels))
		edge_totals_add(profile, labels, costs);
	else
		add_tree_totals(profile, labels, costs);
	for (size_t label = 0; label < labels->list.count; label++) {
		costs[label].self = self[label];
		costs[label].is_bound &= costs[label].total > self[label];
		costs[label].total = MAX(costs[label].total, self[label]);
	}
	costs[LABEL_INFERRED].total = costs[LABEL_CUT].total = 0;
	if (profile->kind->has_calls && labels->grouping == BY_FUNCTION)
		count_calls(profile, labels, costs);
	return costs;
}
