// A treap: a search tree by address, in which no node outranks its parent. Ranks are as good as
// random, which keeps the tree shallow and so bounds the recursion here.
#include "translator/base/area_tree.h"

#include "translator/base/shared.h"

enum { MAX_AREAS = 1 << 21 };

struct node {
	struct vm_area area;
	struct node *below, *above;
	// Of its subtree: where that starts and ends, and the most room between two of its areas.
	uint64_t start, end, widest_gap;
};

static struct node *root;
static struct node *nodes;
static size_t used_count;
static struct node *spare;	   // a list of erased nodes, along `below`
static struct vm_area *last_found; // most searches are for the code that is being translated

static uint64_t rank_of(const struct node *node)
{
	uint64_t hash = (uint64_t)(node - nodes) * 0x9e3779b97f4a7c15UL;
	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15UL;
}

static struct node *summed_up(struct node *node)
{
	const struct node *below = node->below;
	const struct node *above = node->above;
	node->start = below ? below->start : node->area.start;
	node->end = above ? above->end : node->area.end;
	uint64_t gap_below = below ? MAX(below->widest_gap, node->area.start - below->end) : 0;
	uint64_t gap_above = above ? MAX(above->widest_gap, above->start - node->area.end) : 0;
	node->widest_gap = MAX(gap_below, gap_above);
	return node;
}

// NOLINTBEGIN(misc-no-recursion)
static struct node *joined(struct node *below, struct node *above)
{
	if (!below || !above)
		return below ?: above;
	if (rank_of(below) > rank_of(above)) {
		below->above = joined(below->above, above);
		return summed_up(below);
	}
	above->below = joined(below, above->below);
	return summed_up(above);
}

// Parts the areas that start below the address from the others.
static void cut(struct node *tree, uint64_t address, struct node **below, struct node **above)
{
	if (!tree) {
		*below = *above = NULL;
	} else if (tree->area.start < address) {
		cut(tree->above, address, &tree->above, above);
		*below = summed_up(tree);
	} else {
		cut(tree->below, address, below, &tree->below);
		*above = summed_up(tree);
	}
}

// Between `low` and `high` lie the areas of the tree, and no others.
static uint64_t room_in(const struct node *tree, uint64_t low, uint64_t high,
			const struct room_request *request)
{
	uint64_t floor = MAX(low, request->floor);
	uint64_t ceiling = MIN(high, request->ceiling);
	if (ceiling < floor || ceiling - floor < request->size)
		return 0;
	if (!tree) {
		uint64_t start = (ceiling - request->size) & -request->alignment;
		return start < floor ? 0 : start;
	}
	if (MAX(tree->widest_gap, MAX(tree->start - low, high - tree->end)) < request->size)
		return 0;
	return room_in(tree->above, tree->area.end, high, request)
		       ?: room_in(tree->below, low, tree->area.start, request);
}
// NOLINTEND(misc-no-recursion)

struct vm_area *area_tree_from(uint64_t address)
{
	if (last_found && last_found->start <= address && address < last_found->end)
		return last_found;
	struct vm_area *found = NULL;
	for (struct node *node = root; node;) {
		if (node->area.end <= address) {
			node = node->above;
		} else {
			found = &node->area;
			node = node->below;
		}
	}
	return last_found = found;
}

static struct node *new_node(void)
{
	struct node *node = spare;
	if (node) {
		spare = node->below;
		return node;
	}
	if (!nodes)
		nodes = own_memory(MAX_AREAS * sizeof(*nodes));
	if (used_count == MAX_AREAS)
		refuse("it has more than %lu mappings", (uint64_t)MAX_AREAS);
	return &nodes[used_count++];
}

void area_tree_insert(struct vm_area area)
{
	struct node *node = new_node();
	*node = (struct node){ area };
	struct node *below, *above;
	cut(root, area.start, &below, &above);
	root = joined(joined(below, summed_up(node)), above);
}

void area_tree_erase(struct vm_area *area)
{
	struct node *node = (struct node *)area;
	struct node *below, *erased, *above;
	cut(root, area->start, &below, &above);
	cut(above, area->end, &erased, &above);
	root = joined(below, above);
	last_found = NULL;
	node->below = spare;
	spare = node;
}

uint64_t area_tree_highest_room(const struct room_request *request)
{
	return room_in(root, 0, UINT64_MAX, request);
}
