#include "recording/stack_builder.h"

static struct stretch *stretch_at(struct stack_builder *builder, struct location start)
{
	if (!builder->last_stretch || start.address != builder->last_start.address ||
	    start.module != builder->last_start.module) {
		array_extend(&builder->stretch_ids, (size_t)start.module + 1);
		uint32_t *id = map_slot(&builder->stretch_ids.items[start.module], start.address);
		if (!*id)
			*id = array_push(&builder->stretches, (struct stretch){ 0 }) + 1;
		builder->last_start = start;
		builder->last_stretch = *id;
	}
	return &builder->stretches.items[builder->last_stretch - 1];
}

uint32_t stack_builder_location(struct stack_builder *builder, struct location location)
{
	uint64_t offset = location.address % STRETCH_SIZE;
	struct location start = { location.module, location.address - offset };
	uint32_t *id = &stretch_at(builder, start)->locations[offset];
	if (!*id)
		*id = array_push(&builder->rec->locations, location);
	return *id;
}

static uint32_t *place_of(struct stack_builder *builder, struct stack_node node)
{
	if (node.parent != STACK_CUT_NO_CALLERS)
		return map_slot(&builder->children, map_pair(node.parent, node.location));
	array_extend(&builder->without_callers, (size_t)node.location + 1);
	return &builder->without_callers.items[node.location];
}

static uint32_t child_of(struct stack_builder *builder, uint32_t parent, struct location frame)
{
	struct recording *rec = builder->rec;
	// Nodes are made in chains, so the next row is most often the child, and no hash is needed.
	if (parent + 1 >= STACK_END_COUNT && parent + 1 < rec->stacks.count) {
		const struct stack_node *next = &rec->stacks.items[parent + 1];
		const struct location *location = &rec->locations.items[next->location];
		if (next->parent == parent && location->address == frame.address &&
		    location->module == frame.module)
			return parent + 1;
	}
	struct stack_node node = { parent, stack_builder_location(builder, frame) };
	if (parent + 1 == rec->stacks.count)
		return array_push(&rec->stacks, node);
	uint32_t *child = place_of(builder, node);
	if (!*child)
		*child = array_push(&rec->stacks, node);
	return *child;
}

uint32_t stack_builder_child(struct stack_builder *builder, uint32_t parent, struct location frame)
{
	return stack_builder_add(builder, parent, &frame, 1);
}

uint32_t stack_builder_add(struct stack_builder *builder, uint32_t parent,
			   const struct location *frames, size_t count)
{
	while (count--)
		parent = child_of(builder, parent, frames[count]);
	return parent;
}

void stack_builder_release(struct stack_builder *builder)
{
	array_for_each (map, &builder->stretch_ids)
		map_release(map);
	free(builder->stretch_ids.items);
	free(builder->stretches.items);
	free(builder->without_callers.items);
	map_release(&builder->children);
	*builder = (struct stack_builder){ .rec = builder->rec };
}
