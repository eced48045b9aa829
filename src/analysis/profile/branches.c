#include "analysis/profile/branches.h"

// Carries the self cost of the tree node `leaf` towards the root. `next` is the next node on that
// path.
struct climber {
	uint32_t leaf, next;
};

void branches_make(const struct tree *tree, bool is_inverted, struct branches *out)
{
	*out = (struct branches){ tree, is_inverted };
	struct branch root = { .total = tree->nodes.items[0].total };
	for (uint32_t node = 1; is_inverted && node < tree->nodes.count; node++)
		if (tree->nodes.items[node].self)
			array_push(&root.climbers, (struct climber){ node, node });
	array_push(&out->list, root);
}

static void add_callees(struct branches *branches, uint32_t id)
{
	const struct tree_node *nodes = branches->tree->nodes.items;
	for (uint32_t at = nodes[branches->list.items[id].node].first_child; at;
	     at = nodes[at].next_sibling)
		array_push(&branches->list,
			   (struct branch){ nodes[at].label, .total = nodes[at].total,
					    .self = nodes[at].self,
					    .calls = tree_calls(branches->tree, at),
					    .is_recursive = nodes[at].recursive, .node = at });
}

static int by_falling_total(const void *left, const void *right)
{
	const struct branch *a = left;
	const struct branch *b = right;
	return COMPARE(b->total, a->total) ?: COMPARE(a->label, b->label);
}

static void add_callers(struct branches *branches, uint32_t id)
{
	const struct tree_node *nodes = branches->tree->nodes.items;
	size_t first = branches->list.count;
	size_t count = branches->list.items[id].climbers.count;
	AUTO_FREE struct climber *climbers = take(&branches->list.items[id].climbers.items);
	AUTO(map_release) struct map child_with = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct tree_node *node = &nodes[climbers[i].next];
		uint32_t *child = map_slot(&child_with, node->label);
		if (!*child)
			*child = array_push(&branches->list, (struct branch){ node->label });
		struct branch *caller = &branches->list.items[*child];
		caller->total += nodes[climbers[i].leaf].self;
		caller->self = id ? 0 : caller->total;
		caller->is_recursive |= node->recursive;
		if (node->parent)
			array_push(&caller->climbers,
				   (struct climber){ climbers[i].leaf, node->parent });
	}
	qsort(branches->list.items + first, branches->list.count - first, sizeof(struct branch),
	      by_falling_total);
}

const struct branch *branches_grow(struct branches *branches, uint32_t id)
{
	if (branches->list.items[id].is_grown)
		return &branches->list.items[id];
	size_t first = branches->list.count;
	(branches->is_inverted ? add_callers : add_callees)(branches, id);
	struct branch *branch = &branches->list.items[id];
	branch->is_grown = true;
	branch->first_child = first;
	branch->child_count = branches->list.count - first;
	for (size_t i = first; i < branches->list.count; i++) {
		branches->list.items[i].parent = id;
		branches->list.items[i].depth = branch->depth + 1;
	}
	return branch;
}

void branches_release(struct branches *branches)
{
	array_for_each (branch, &branches->list)
		free(branch->climbers.items);
	free(branches->list.items);
}
