// Tarjan's algorithm, with a stack of its own, since a path can be millions of nodes long.
#include "collect/loops/components.h"

struct visit {
	uint32_t order, lowest; // an order of 0 is not yet visited
	uint32_t next_link;	// the index of the next link to follow, plus one
};

struct search {
	const struct links *links;
	struct visit *visits;
	uint32_t *next_links, *components;
	ARRAY(uint32_t) path, open;
	uint32_t visited, finished;
};

static void enter(struct search *search, uint32_t node)
{
	search->visits[node].order = search->visits[node].lowest = ++search->visited;
	array_push(&search->path, node);
	array_push(&search->open, node);
}

static void leave(struct search *search, uint32_t node)
{
	const struct visit *visit = &search->visits[node];
	if (--search->path.count) {
		struct visit *parent = &search->visits[search->path.items[search->path.count - 1]];
		parent->lowest = MIN(parent->lowest, visit->lowest);
	}
	if (visit->lowest != visit->order)
		return;
	search->finished++;
	while (!search->components[node])
		search->components[search->open.items[--search->open.count]] = search->finished;
}

static void advance(struct search *search)
{
	uint32_t node = search->path.items[search->path.count - 1];
	struct visit *visit = &search->visits[node];
	if (!visit->next_link) {
		leave(search, node);
		return;
	}
	uint32_t to = search->links->items[visit->next_link - 1].to;
	visit->next_link = search->next_links[visit->next_link - 1];
	if (!search->visits[to].order)
		enter(search, to);
	else if (!search->components[to])
		visit->lowest = MIN(visit->lowest, search->visits[to].order);
}

uint32_t *components_find(uint32_t node_count, const struct links *links)
{
	AUTO_FREE struct visit *visits = must_zalloc(node_count, sizeof(*visits));
	AUTO_FREE uint32_t *next_links = must_zalloc(links->count, sizeof(*next_links));
	struct search search = { links, visits, next_links,
				 must_zalloc(node_count, sizeof(uint32_t)) };
	for (uint32_t i = 0; i < links->count; i++) {
		next_links[i] = visits[links->items[i].from].next_link;
		visits[links->items[i].from].next_link = i + 1;
	}
	for (uint32_t root = 0; root < node_count; root++) {
		if (!visits[root].order)
			enter(&search, root);
		while (search.path.count)
			advance(&search);
	}
	free(search.path.items);
	free(search.open.items);
	return search.components;
}
