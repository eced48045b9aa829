#include "analysis/profile/kind.h"

#include "base/text.h"

void kind_add_cost(const struct kind *kind, struct buffer *out, uint64_t cost)
{
	(kind->cost_is_ns ? text_add_duration : text_add_count)(out, cost);
}

void kind_add_amount(const struct kind *kind, struct buffer *out, uint64_t cost)
{
	kind_add_cost(kind, out, cost);
	if (!kind->cost_is_ns)
		buffer_format(out, " %s", cost == 1 ? kind->unit : kind->units);
}

uint32_t frame_without_inlining(struct recording *rec, uint32_t location)
{
	uint32_t frame = rec->location_frames.items[location];
	if (!rec->frames.items[frame].inlined_into)
		return frame;
	uint32_t id = outermost_function(rec, location);
	const struct function *function = &rec->functions.items[id];
	return array_push(&rec->frames, (struct frame){ id, function->file, function->line });
}

static uint32_t add_plain_location(struct recording *rec, uint32_t location)
{
	uint32_t plain = frame_without_inlining(rec, location);
	if (plain == rec->location_frames.items[location])
		return location;
	array_push(&rec->location_frames, plain);
	return array_push(&rec->locations, rec->locations.items[location]);
}

void stacks_drop_inline_frames(struct recording *rec)
{
	AUTO_FREE uint32_t *plain = must_zalloc(rec->locations.count, sizeof(uint32_t));
	for (size_t id = STACK_END_COUNT; id < rec->stacks.count; id++) {
		struct stack_node *node = &rec->stacks.items[id];
		if (node->parent == STACK_CUT_NO_CALLERS)
			continue;
		if (!plain[node->location])
			plain[node->location] = add_plain_location(rec, node->location);
		node->location = plain[node->location];
	}
}
