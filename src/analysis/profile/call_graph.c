#include "analysis/profile/call_graph.h"

#include "analysis/profile/tree.h"

struct building {
	const struct profile *profile;
	const struct labels *labels;
	struct call_graph *graph;
	struct map index_of; // from caller and callee to an index into `graph`, plus one
};

static uint32_t arc_between(struct building *b, uint32_t caller, uint32_t callee)
{
	uint32_t *index = map_slot(&b->index_of, map_pair(caller, callee));
	if (!*index)
		*index = array_push(b->graph, (struct arc){ caller, callee }) + 1;
	return *index - 1;
}

// Builds the arcs from the call tree. If a callee occurs several times in a stack, the cost counts
// in the share of its innermost call from another label.
static void add_tree_arcs(struct building *b)
{
	struct step {
		uint32_t label, arc, outer_arc; // arc indexes plus one; 0 means none
	};
	AUTO(tree_release) struct tree tree = { 0 };
	tree_top_down(b->profile, b->labels, !b->profile->kind->has_calls, &tree, NULL);
	AUTO_FREE uint32_t *innermost_arc = must_zalloc(b->labels->list.count, sizeof(uint32_t));
	AUTO_ARRAY ARRAY(uint32_t) open_calls = { 0 }; // by arc, plus one
	AUTO_ARRAY ARRAY(struct step) path = { 0 };
	size_t depth = 0;
	for (uint32_t id = 0; (id = tree_next(&tree, id, true, &depth));) {
		const struct tree_node *node = &tree.nodes.items[id];
		while (path.count && path.count >= depth) {
			struct step left = path.items[--path.count];
			innermost_arc[left.label] = left.outer_arc;
			open_calls.items[left.arc]--;
		}
		struct step step = { node->label, 0, innermost_arc[node->label] };
		if (node->parent)
			step.arc =
				arc_between(b, tree.nodes.items[node->parent].label, node->label) +
				1;
		array_push(&path, step);
		array_extend(&open_calls, b->graph->count + 1);
		bool is_outermost = open_calls.items[step.arc]++ == 0;
		if (!step.arc)
			continue;
		struct arc *arc = &b->graph->items[step.arc - 1];
		arc->calls += b->profile->edges.count ? 0 : tree_calls(&tree, id);
		arc->has_calls = arc->calls;
		arc->inclusive += is_outermost ? node->total : 0;
		if (arc->caller == arc->callee)
			continue;
		arc->share += node->total;
		if (step.outer_arc)
			b->graph->items[step.outer_arc - 1].share -= node->total;
		innermost_arc[node->label] = step.arc;
	}
}

static void add_inlining_arcs(struct building *b, const struct label_cost *costs)
{
	const struct recording *rec = b->profile->rec;
	const uint32_t *label_of = b->labels->of_frame;
	AUTO_FREE uint64_t *below = must_zalloc(rec->frames.count, sizeof(uint64_t));
	for (size_t id = 0; id < rec->locations.count; id++)
		below[rec->location_frames.items[id]] += b->profile->own_costs[id];
	array_for_each (edge, &b->profile->edges)
		below[rec->location_frames.items[edge->site]] += edge->inclusive;
	for (size_t frame = rec->frames.count; --frame;) {
		uint32_t outer = rec->frames.items[frame].inlined_into;
		below[outer] += below[frame];
		if (!outer || !below[frame] || label_of[outer] == label_of[frame])
			continue;
		uint32_t index = arc_between(b, label_of[outer], label_of[frame]);
		struct arc *arc = &b->graph->items[index];
		arc->share += below[frame];
		arc->inclusive += below[frame];
		arc->share_is_bound = arc->inclusive_is_bound = costs[arc->callee].is_bound;
	}
}

static struct arc *arc_of_edge(struct building *b, const struct edge *edge)
{
	const struct recording *rec = b->profile->rec;
	uint32_t index = arc_between(b, label_of_location(rec, b->labels, edge->site),
				     b->labels->of_frame[outermost_frame(rec, edge->callee)]);
	return &b->graph->items[index];
}

// Takes the call counts from the edges, which record the true caller. In the tree, a tail call back
// to a function that is already on the stack counts for that function's first caller.
static void add_edge_calls(struct building *b)
{
	array_for_each (edge, &b->profile->edges) {
		if (!edge->site)
			continue;
		struct arc *arc = arc_of_edge(b, edge);
		arc->calls += edge->calls;
		arc->has_calls = true;
	}
}

// Builds the arcs from the edges. Unlike in add_tree_arcs(), the share of a recursive callee goes
// to its outermost call.
static void add_edge_arcs(struct building *b, const struct label_cost *costs)
{
	add_inlining_arcs(b, costs);
	array_for_each (edge, &b->profile->edges) {
		if (!edge->site)
			continue;
		struct arc *arc = arc_of_edge(b, edge);
		arc->share += arc->caller != arc->callee ? edge->outermost : 0;
		arc->inclusive += edge->inclusive;
		arc->inclusive_is_bound |= edge->inclusive != edge->outermost;
	}
	if (b->labels->grouping == BY_LINE)
		return;
	array_for_each (arc, b->graph) {
		uint64_t most = MIN(costs[arc->caller].total, costs[arc->callee].total);
		arc->share = MIN(arc->share, most);
		arc->inclusive = MIN(arc->inclusive, most);
	}
}

void call_graph_make(const struct profile *profile, const struct labels *labels,
		     const struct label_cost *costs, struct call_graph *out)
{
	struct building building = { profile, labels, out };
	if (profile_uses_edges(profile))
		add_edge_arcs(&building, costs);
	else
		add_tree_arcs(&building);
	add_edge_calls(&building);
	map_release(&building.index_of);
}
