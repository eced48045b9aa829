#include "collect/count/stack_index.h"

enum { ADDRESS_BITS = 48 };

uint32_t stack_index_location(struct stack_index *index, struct location location)
{
	uint64_t key = ((uint64_t)location.module << ADDRESS_BITS) / STRETCH_SIZE ^
		       location.address / STRETCH_SIZE;
	if (key != index->last_key || !index->last_stretch) {
		uint32_t *stretch = map_slot(&index->stretch_ids, key);
		if (!*stretch)
			*stretch = array_push(&index->stretches, (struct stretch){ 0 }) + 1;
		index->last_key = key;
		index->last_stretch = *stretch;
	}
	uint32_t *id = &index->stretches.items[index->last_stretch - 1]
				.locations[location.address % STRETCH_SIZE];
	if (!*id)
		*id = array_push(&index->rec->locations, location);
	return *id;
}

uint32_t stack_index_child(struct stack_index *index, uint32_t parent, struct location location)
{
	struct stack_node node = { parent, stack_index_location(index, location) };
	array_extend(&index->without_callers, (size_t)node.location + 1);
	uint32_t *id = parent == STACK_CUT_NO_CALLERS
			       ? &index->without_callers.items[node.location]
			       : map_slot(&index->children, map_pair(parent, node.location));
	if (!*id)
		*id = array_push(&index->rec->stacks, node);
	return *id;
}

void stack_index_release(struct stack_index *index)
{
	map_release(&index->stretch_ids);
	map_release(&index->children);
	free(index->stretches.items);
	free(index->without_callers.items);
}
