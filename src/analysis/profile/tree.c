#include "analysis/profile/tree.h"

#include "analysis/profile/declarations.h"
#include "analysis/profile/metrics.h"

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label)
{
	// Most nodes have one child, and for them `first_child` saves a hash lookup.
	uint32_t *child = &tree->nodes.items[parent].first_child;
	if (*child && tree->nodes.items[*child].label != label)
		child = map_slot(&tree->children, map_pair(parent, label));
	if (*child)
		return *child;
	*child = tree->nodes.count;
	return array_push(&tree->nodes, (struct tree_node){ .parent = parent, .label = label });
}

static int by_falling_total(const void *left, const void *right, void *context)
{
	const struct tree_node *nodes = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	return nodes[a].total != nodes[b].total ? COMPARE(nodes[b].total, nodes[a].total)
						: COMPARE(a, b);
}

void tree_finish(struct tree *tree)
{
	map_release(&tree->children);
	struct tree_node *nodes = tree->nodes.items;
	array_for_each (node, &tree->nodes) {
		node->total = node->self;
		node->first_child = 0;
	}
	for (uint32_t id = tree->nodes.count; --id;) {
		if (!nodes[id].total)
			continue;
		struct tree_node *parent = &nodes[nodes[id].parent];
		parent->total += nodes[id].total;
		nodes[id].next_sibling = parent->first_child;
		parent->first_child = id;
	}
	AUTO_ARRAY ARRAY(uint32_t) children = { 0 };
	array_for_each (node, &tree->nodes) {
		if (!node->first_child || !nodes[node->first_child].next_sibling)
			continue;
		children.count = 0;
		array_reserve(&children, 2);
		for (uint32_t id = node->first_child; id; id = nodes[id].next_sibling)
			array_push(&children, id);
		qsort_r(children.items, children.count, sizeof(uint32_t), by_falling_total, nodes);
		uint32_t *link = &node->first_child;
		array_for_each (id, &children) {
			*link = *id;
			link = &nodes[*id].next_sibling;
		}
		*link = 0;
	}
}

// The copy of a node's path that has `head` as its outermost call.
static uint32_t copy_under(struct tree *tree, struct map *copies, uint32_t head, uint32_t node)
{
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	uint32_t copy = 0;
	for (; !(copy = map_get(copies, map_pair(head, node)));
	     node = tree->nodes.items[node].parent) {
		uint32_t label = tree->nodes.items[node].label;
		if (!node || label == LABEL_INFERRED || label == LABEL_CUT)
			break;
		array_push(&path, node);
	}
	copy = copy ?: tree_child(tree, node, head);
	while (path.count) {
		node = path.items[--path.count];
		copy = tree_child(tree, copy, tree->nodes.items[node].label);
		tree->nodes.items[copy].recursive = tree->nodes.items[node].recursive;
		*map_slot(copies, map_pair(head, node)) = copy;
	}
	return copy;
}

// What Lean does outside declarations then stands beside them, under the name of its phase.
static void move_under_phases(const struct recording *rec, const struct labels *labels,
			      struct tree *tree, uint32_t *node_of_stack)
{
	AUTO_FREE uint32_t *frames = lean_phase_frames_find(rec);
	AUTO(map_release) struct map copies = { 0 };
	for (size_t id = STACK_END_COUNT; frames && id < rec->stacks.count; id++)
		if (frames[id])
			node_of_stack[id] = copy_under(tree, &copies, labels->of_frame[frames[id]],
						       node_of_stack[id]);
}

static void build(const struct profile *profile, const struct labels *labels, bool merge_recursion,
		  bool shows_phases, const bool *is_left_out, struct tree *out,
		  uint32_t **node_of_stack)
{
	const struct recording *rec = profile->rec;
	*out = (struct tree){ 0 };
	array_extend(&out->nodes, 1);
	AUTO_FREE uint32_t *nodes = must_zalloc(rec->stacks.count, sizeof(uint32_t));
	for (size_t end = STACK_INFERRED; end < STACK_END_COUNT; end++)
		if (stack_end_has_label(end))
			nodes[end] = tree_child(out, 0, label_of_stack_end(end));

	AUTO_ARRAY ARRAY(uint32_t) chain = { 0 };
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		const struct stack_node *stack = &rec->stacks.items[id];
		uint32_t frame = rec->location_frames.items[stack->location];
		do
			array_push(&chain, labels->of_frame[frame]);
		while ((frame = rec->frames.items[frame].inlined_into));
		uint32_t node = nodes[stack->parent];
		for (uint64_t calls = profile->stack_calls ? profile->stack_calls[id] : 0;
		     chain.count; calls = 0) {
			uint32_t label = chain.items[--chain.count];
			if (is_left_out && is_left_out[label] &&
			    out->nodes.items[node].label >= LABEL_FIRST_ORDINARY)
				continue;
			if (merge_recursion && node && out->nodes.items[node].label == label)
				out->nodes.items[node].recursive = true;
			else
				node = tree_child(out, node, label);
			if (calls) {
				array_extend(&out->calls, node + 1);
				out->calls.items[node] += calls;
			}
		}
		nodes[id] = node;
	}
	if (shows_phases)
		move_under_phases(rec, labels, out, nodes);
	for (size_t id = 0; id < rec->stacks.count; id++) {
		if (id < STACK_END_COUNT && profile->stack_costs[id])
			nodes[id] = tree_child(out, nodes[id], 0);
		out->nodes.items[nodes[id]].self += profile->stack_costs[id];
	}
	tree_finish(out);
	if (node_of_stack)
		*node_of_stack = take(&nodes);
}

void tree_top_down(const struct profile *profile, const struct labels *labels, bool merge_recursion,
		   struct tree *out, uint32_t **node_of_stack)
{
	build(profile, labels, merge_recursion, false, NULL, out, node_of_stack);
}

void tree_with_phases(const struct profile *profile, const struct labels *labels, struct tree *out,
		      uint32_t **node_of_stack)
{
	build(profile, labels, true, true, NULL, out, node_of_stack);
}

void tree_without_wrappers(const struct profile *profile, const struct labels *labels,
			   const struct wrappers *wrappers, struct tree *out)
{
	build(profile, labels, true, true, wrappers->is_left_out, out, NULL);
}

void tree_of_self_costs(const struct profile *profile, const struct labels *labels,
			struct tree *out)
{
	AUTO_FREE uint64_t *own = profile_location_costs(profile);
	AUTO_FREE uint64_t *self = sum_by_label(profile->rec, labels, own);
	*out = (struct tree){ 0 };
	array_extend(&out->nodes, 1);
	for (uint32_t label = 0; label < labels->list.count; label++)
		if (self[label])
			array_push(&out->nodes,
				   (struct tree_node){ .label = label, .self = self[label] });
	tree_finish(out);
}

// Each stack is walked by itself, so a deep recursion with a cost at every level would take
// quadratic time. Only then are callers left out.
static size_t affordable_depth(const struct tree *top_down, const bool *wanted,
			       const uint64_t *costs)
{
	enum { LEAST_DEPTH = 1000, STEPS = 20000000 };
	size_t walks = 1;
	for (size_t id = 1; id < top_down->nodes.count; id++)
		walks += wanted[top_down->nodes.items[id].label] && costs[id];
	return MAX(STEPS / walks, (size_t)LEAST_DEPTH);
}

void tree_callers(const struct tree *top_down, const bool *wanted, bool direct_only,
		  struct tree *out)
{
	const struct tree_node *nodes = top_down->nodes.items;
	*out = (struct tree){ 0 };
	array_extend(&out->nodes, 1);
	// Costs rise towards the root until they meet a wanted label.
	AUTO_FREE uint64_t *costs = must_zalloc(top_down->nodes.count, sizeof(uint64_t));
	for (uint32_t id = top_down->nodes.count; --id;) {
		costs[id] += nodes[id].self;
		costs[nodes[id].parent] += wanted[nodes[id].label] ? 0 : costs[id];
	}
	size_t max_depth = direct_only ? 2 : affordable_depth(top_down, wanted, costs);
	for (uint32_t id = top_down->nodes.count; --id;) {
		if (!wanted[nodes[id].label] || !costs[id])
			continue;
		uint32_t inverted = 0;
		uint32_t at = id;
		for (size_t depth = 0; at && depth < max_depth; at = nodes[at].parent, depth++) {
			inverted = tree_child(out, inverted, nodes[at].label);
			out->nodes.items[inverted].recursive |= nodes[at].recursive;
		}
		if (at && !direct_only)
			inverted = tree_child(out, inverted, LABEL_CUT);
		out->nodes.items[inverted].self += costs[id];
	}
	tree_finish(out);
}

void tree_release(struct tree *tree)
{
	free(tree->nodes.items);
	free(tree->calls.items);
	map_release(&tree->children);
}

uint32_t tree_next(const struct tree *tree, uint32_t node, bool enter_children, size_t *depth)
{
	const struct tree_node *nodes = tree->nodes.items;
	if (enter_children && nodes[node].first_child) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node && !nodes[node].next_sibling; node = nodes[node].parent)
		--*depth;
	return nodes[node].next_sibling;
}
