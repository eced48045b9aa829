#include "recording/stack_builder.h"

uint32_t stack_builder_location(struct stack_builder *builder, struct location location)
{
	array_extend(&builder->locations, (size_t)location.module + 1);
	uint32_t *id = map_slot(&builder->locations.items[location.module], location.address);
	if (!*id)
		*id = array_push(&builder->rec->locations, location);
	return *id;
}

uint32_t stack_builder_add(struct stack_builder *builder, uint32_t parent,
			   const struct location *frames, size_t count)
{
	struct recording *rec = builder->rec;
	while (count--) {
		// Nodes are made in chains, so the next row is most often the child, and no hash is
		// needed.
		if (parent + 1 >= STACK_END_COUNT && parent + 1 < rec->stacks.count) {
			const struct stack_node *next = &rec->stacks.items[parent + 1];
			const struct location *location = &rec->locations.items[next->location];
			if (next->parent == parent && location->address == frames[count].address &&
			    location->module == frames[count].module) {
				parent++;
				continue;
			}
		}
		struct stack_node node = { parent, stack_builder_location(builder, frames[count]) };
		if (parent + 1 == rec->stacks.count) {
			parent = array_push(&rec->stacks, node);
			continue;
		}
		uint32_t *child = map_slot(&builder->children, map_pair(parent, node.location));
		if (!*child)
			*child = array_push(&rec->stacks, node);
		parent = *child;
	}
	return parent;
}

void stack_builder_release(struct stack_builder *builder)
{
	array_for_each (map, &builder->locations)
		map_release(map);
	free(builder->locations.items);
	map_release(&builder->children);
	*builder = (struct stack_builder){ .rec = builder->rec };
}
