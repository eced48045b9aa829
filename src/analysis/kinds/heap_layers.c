#include "analysis/kinds/heap_layers.h"

#include "analysis/profile/categories.h"
#include "base/map.h"
#include "base/text.h"

bool *heap_find_layers(const struct recording *rec)
{
	AUTO_FREE uint8_t *categories = categorize_functions(rec);
	bool *is_layer = must_zalloc(rec->functions.count, sizeof(bool));
	for (size_t id = 1; id < rec->functions.count; id++) {
		const char *name = recording_text(rec, rec->functions.items[id].name);
		is_layer[id] = categories[id] == CATEGORY_MEMORY ||
			       categories[id] == CATEGORY_STANDARD_LIBRARY ||
			       categories[id] == CATEGORY_LEAN_RUNTIME ||
			       categories[id] == CATEGORY_SYSTEM ||
			       is_of_c_library(rec, &rec->functions.items[id]) ||
			       text_starts_with(name, "operator new") ||
			       text_starts_with(name, "__cxa_") || text_equal(name, "__rust_try") ||
			       strstr(name, "::GlobalAlloc>::");
	}
	return is_layer;
}

struct skipping {
	struct recording *rec;
	const bool *is_layer;
	struct map location_of_frame;
};

// A location that stands for the code into which layers were inlined.
static uint32_t outer_location(struct skipping *skipping, uint32_t location, uint32_t frame)
{
	struct recording *rec = skipping->rec;
	uint32_t *outer = map_slot(&skipping->location_of_frame, map_pair(location, frame));
	if (!*outer) {
		*outer = array_push(&rec->locations, rec->locations.items[location]);
		array_push(&rec->location_frames, frame);
	}
	return *outer;
}

static uint32_t own_stack(struct skipping *skipping, uint32_t stack)
{
	struct recording *rec = skipping->rec;
	for (uint32_t at = stack; at >= STACK_END_COUNT; at = rec->stacks.items[at].parent) {
		struct stack_node node = rec->stacks.items[at];
		uint32_t innermost = rec->location_frames.items[node.location], frame = innermost;
		while (frame && skipping->is_layer[rec->frames.items[frame].function])
			frame = rec->frames.items[frame].inlined_into;
		if (frame == innermost)
			return at;
		if (frame) {
			node.location = outer_location(skipping, node.location, frame);
			return array_push(&rec->stacks, node);
		}
	}
	return stack;
}

void heap_skip_layers(struct heap *heap, struct recording *rec)
{
	AUTO_FREE bool *is_layer = heap_find_layers(rec);
	AUTO_FREE uint32_t *known = must_zalloc(rec->stacks.count, sizeof(*known));
	struct skipping skipping = { rec, is_layer };
	array_for_each (site, &heap->sites)
		site->stack = known[site->stack] =
			known[site->stack] ?: own_stack(&skipping, site->stack);
	map_release(&skipping.location_of_frame);
}
