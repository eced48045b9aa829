#include "analysis/profile/hiding.h"

#include "analysis/profile/selection.h"

#define HIDDEN_NAME "[hidden]"

static struct error *find_hidden_functions(const struct recording *rec, const char *pattern,
					   bool *is_hidden)
{
	regex_t compiled;
	struct error *err = pattern ? pattern_compile(pattern, &compiled) : NULL;
	if (err || !pattern)
		return err;
	for (size_t id = 1; id < rec->functions.count; id++)
		is_hidden[id] = pattern_matches(&compiled,
						recording_text(rec, rec->functions.items[id].name));
	regfree(&compiled);
	return NULL;
}

// For each frame, the innermost one of what remains of its chain of inlined calls; or 0.
static uint32_t *shorten_chains(struct recording *rec, const bool *is_hidden, bool hides_inlined)
{
	size_t count = rec->frames.count;
	uint32_t *remains = must_zalloc(count, sizeof(*remains));
	for (uint32_t id = 1; id < count; id++) {
		struct frame frame = rec->frames.items[id];
		uint32_t outer = remains[frame.inlined_into];
		if (is_hidden[frame.function] || (hides_inlined && frame.inlined_into)) {
			remains[id] = outer;
		} else if (outer == frame.inlined_into) {
			remains[id] = id;
		} else {
			frame.inlined_into = outer;
			remains[id] = array_push(&rec->frames, frame);
		}
	}
	return remains;
}

// Where cost goes that has no caller left.
static uint32_t add_stand_in(struct recording *rec)
{
	text_id name = recording_intern(rec, HIDDEN_NAME);
	uint32_t module = array_push(&rec->modules, (struct module){ MODULE_MEMORY, name });
	uint32_t function = array_push(&rec->functions, (struct function){ module, name, name });
	uint32_t frame = array_push(&rec->frames, (struct frame){ function });
	array_push(&rec->location_frames, frame);
	return array_push(&rec->locations, (struct location){ module });
}

static void shorten_stacks(struct recording *rec, const bool *is_hidden, const uint32_t *remains)
{
	// The first of the stacks that are now the same as each.
	AUTO_FREE uint32_t *shown_as = must_zalloc(rec->stacks.count, sizeof(*shown_as));
	AUTO(map_release) struct map children = { 0 };
	uint32_t stand_in = 0;
	for (uint32_t id = 0; id < rec->stacks.count; id++) {
		shown_as[id] = id;
		if (id < STACK_END_COUNT)
			continue;
		struct stack_node *node = &rec->stacks.items[id];
		uint32_t frame = rec->location_frames.items[node->location];
		uint32_t holder = outermost_function(rec, node->location);
		rec->hiding.drops_calls |= rec->hiding.is_call_hidden[id] = is_hidden[holder];
		node->parent = shown_as[node->parent];
		if (!frame || remains[frame]) {
			uint32_t *first =
				map_slot(&children, map_pair(node->parent, node->location));
			shown_as[id] = *first = *first ?: id;
			continue;
		}
		shown_as[id] = node->parent;
		if (node->parent >= STACK_END_COUNT)
			*node = rec->stacks.items[node->parent];
		else
			node->location = stand_in = stand_in ?: add_stand_in(rec);
	}
}

static void *copy_of(const void *items, size_t count, size_t size)
{
	return memcpy(must_zalloc(count, size), items, count * size);
}

struct error *hide_frames(struct recording *rec, const struct filter *filter)
{
	if (rec->hiding.stacks || (!filter->hide && !filter->hides_inlined))
		return NULL;
	AUTO_FREE bool *is_hidden = must_zalloc(rec->functions.count, sizeof(bool));
	struct error *err = find_hidden_functions(rec, filter->hide, is_hidden);
	if (err)
		return err;
	size_t location_count = rec->location_frames.count;
	rec->hiding = (struct hiding){
		copy_of(rec->stacks.items, rec->stacks.count, sizeof(struct stack_node)),
		copy_of(rec->location_frames.items, location_count, sizeof(uint32_t)),
		must_zalloc(rec->stacks.count, sizeof(bool)),
	};
	AUTO_FREE uint32_t *remains = shorten_chains(rec, is_hidden, filter->hides_inlined);
	shorten_stacks(rec, is_hidden, remains);
	for (size_t id = 0; id < location_count; id++) {
		uint32_t *frame = &rec->location_frames.items[id];
		*frame = remains[*frame] ?: *frame;
	}
	return NULL;
}
