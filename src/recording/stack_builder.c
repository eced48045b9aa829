#include "recording/stack_builder.h"

static struct district *district_at(struct stack_builder *builder, struct location location)
{
	struct location start = { location.module,
				  location.address - location.address % DISTRICT_SIZE };
	if (!builder->last_district || start.address != builder->last_start.address ||
	    start.module != builder->last_start.module) {
		array_extend(&builder->district_ids, (size_t)start.module + 1);
		uint32_t *id = map_slot(&builder->district_ids.items[start.module], start.address);
		if (!*id)
			*id = array_push(&builder->districts, (struct district){ 0 }) + 1;
		builder->last_start = start;
		builder->last_district = *id;
	}
	return &builder->districts.items[builder->last_district - 1];
}

static void give_list(struct stack_builder *builder, struct stretch *stretch)
{
	struct stretch_list list = { 0 };
	for (unsigned used = stretch->used, id = stretch->first; used; used &= used - 1)
		list.ids[__builtin_ctz(used)] = id++;
	stretch->first = array_push(&builder->lists, list);
	stretch->has_list = true;
}

uint32_t stack_builder_location(struct stack_builder *builder, struct location location)
{
	struct stretch *stretch =
		&district_at(builder, location)
			 ->stretches[location.address % DISTRICT_SIZE / STRETCH_SIZE];
	unsigned offset = location.address % STRETCH_SIZE, bit = 1U << offset;
	if (!stretch->has_list) {
		if (stretch->used & bit)
			return stretch->first + __builtin_popcount(stretch->used & (bit - 1));
		uint32_t next = builder->rec->locations.count;
		uint32_t first = stretch->used ? stretch->first : next;
		if (stretch->used < bit && first + stretch->count == next) {
			*stretch =
				(struct stretch){ first, stretch->used | bit, stretch->count + 1 };
			return array_push(&builder->rec->locations, location);
		}
		give_list(builder, stretch);
	}
	uint32_t *id = &builder->lists.items[stretch->first].ids[offset];
	if (!*id)
		*id = array_push(&builder->rec->locations, location);
	return *id;
}

static uint32_t *place_of(struct stack_builder *builder, struct stack_node node)
{
	if (node.parent != STACK_CUT_NO_CALLERS)
		return map_slot(&builder->children, map_pair(node.parent, node.location));
	enum { STEP = 256 };
	if (node.location >= builder->without_callers.count)
		array_extend(&builder->without_callers, (size_t)node.location + STEP);
	return &builder->without_callers.items[node.location];
}

// The first child of a node that was the last row is in no table, as it is the next row.
uint32_t stack_builder_node(struct stack_builder *builder, struct stack_node node)
{
	struct recording *rec = builder->rec;
	uint32_t next = node.parent + 1;
	if (next == rec->stacks.count)
		return array_push(&rec->stacks, node);
	if (next >= STACK_END_COUNT && rec->stacks.items[next].parent == node.parent &&
	    rec->stacks.items[next].location == node.location)
		return next;
	uint32_t *child = place_of(builder, node);
	if (!*child)
		*child = array_push(&rec->stacks, node);
	return *child;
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
	return stack_builder_node(
		builder, (struct stack_node){ parent, stack_builder_location(builder, frame) });
}

uint32_t stack_builder_child(struct stack_builder *builder, uint32_t parent, struct location frame)
{
	return child_of(builder, parent, frame);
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
	array_for_each (map, &builder->district_ids)
		map_release(map);
	free(builder->district_ids.items);
	free(builder->districts.items);
	free(builder->lists.items);
	free(builder->without_callers.items);
	map_release(&builder->children);
	*builder = (struct stack_builder){ .rec = builder->rec };
}
