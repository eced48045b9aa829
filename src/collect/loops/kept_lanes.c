#include "collect/loops/kept_lanes.h"

enum { MOST_STEPS = 1024 };

// The lanes that the mask of the instruction `masker` selects. Without a masker, all lanes.
struct lanes {
	uint32_t masker;
	bool are_off; // the lanes that are off in the mask, and not those that are on
};

struct way {
	uint32_t id;
	// A vzeroupper has cleared the vector's upper half, so it is no argument and no result.
	bool is_halved;
};

struct finder {
	struct executed_code *code;
	struct lanes *kept;   // by instruction, of its result
	uint32_t *visited_by; // by instruction
	ARRAY(struct way) ways;
};

static struct executed *item(const struct finder *finder, uint32_t id)
{
	return &finder->code->instructions.items[id];
}

static uint64_t idle_lanes(const struct finder *finder, struct lanes lanes)
{
	const struct executed *masker = item(finder, lanes.masker);
	uint64_t all = masker->work.is_scalable ? masker->lanes
						: masker->runs * masker->work.vectors.mask_lanes;
	return lanes.are_off ? all - MIN(masker->iterations, all) : masker->iterations;
}

static bool are_same(const struct finder *finder, struct lanes a, struct lanes b)
{
	return a.are_off == b.are_off && idle_lanes(finder, a) == idle_lanes(finder, b) &&
	       item(finder, a.masker)->work.vectors.mask ==
		       item(finder, b.masker)->work.vectors.mask;
}

static struct lanes used_by(const struct finder *finder, uint32_t id, const struct vector_use *made)
{
	const struct vector_use *user = &item(finder, id)->work.vectors;
	if (user->lanes != made->lanes || (user->read_whole & made->written))
		return (struct lanes){ 0 };
	bool if_on = user->read_if_on & made->written, if_off = user->read_if_off & made->written;
	struct lanes selected = { id, if_off }, kept = finder->kept[id];
	if (if_on == if_off ||
	    (kept.masker && idle_lanes(finder, kept) > idle_lanes(finder, selected)))
		return kept;
	return selected;
}

static void add_way(struct finder *finder, struct way from, uint64_t address)
{
	from.id = executed_code_find(finder->code, from.id, address);
	if (from.id)
		array_push(&finder->ways, from);
}

static void add_ways_on(struct finder *finder, struct way from)
{
	const struct executed *at = item(finder, from.id);
	if (at->work.flow == FLOW_NEXT || at->work.flow == FLOW_CALL ||
	    at->work.flow == FLOW_BRANCH)
		add_way(finder, from, at->address + at->work.size);
	if (at->work.flow == FLOW_BRANCH || at->work.flow == FLOW_JUMP)
		add_way(finder, from, at->work.target);
}

// Whether code that ran after `last` may have read what `maker` wrote.
static bool outlives(struct finder *finder, uint32_t maker, uint32_t last)
{
	const struct isa *isa = finder->code->isa;
	uint32_t vector = item(finder, maker)->work.vectors.written;
	finder->ways.count = 0;
	add_ways_on(finder, (struct way){ last });
	for (int steps = 0; finder->ways.count; steps++) {
		struct way way = finder->ways.items[--finder->ways.count];
		if (finder->visited_by[way.id] == maker)
			continue;
		finder->visited_by[way.id] = maker;
		const struct instruction_work *work = &item(finder, way.id)->work;
		uint32_t passed = work->flow == FLOW_END    ? isa->result_vectors
				  : work->flow == FLOW_CALL ? isa->argument_vectors
							    : 0;
		if (steps > MOST_STEPS || work->flow == FLOW_INDIRECT_JUMP ||
		    ((work->vectors.read | (way.is_halved ? 0 : passed)) & vector))
			return true;
		way.is_halved |= work->vectors.halves_all;
		if (!(work->vectors.written & vector))
			add_ways_on(finder, way);
	}
	return false;
}

// Finds which lanes of the result of `maker` are used. The instructions from `maker` to `last` are
// straight code, and always run together.
static struct lanes find_kept(struct finder *finder, uint32_t maker, uint32_t last)
{
	const struct vector_use *made = &item(finder, maker)->work.vectors;
	struct lanes kept = { 0 };
	for (uint32_t id = maker + 1; id <= last; id++) {
		const struct vector_use *user = &item(finder, id)->work.vectors;
		if (user->read & made->written) {
			struct lanes used = used_by(finder, id, made);
			if (!used.masker || (kept.masker && !are_same(finder, kept, used)))
				return (struct lanes){ 0 };
			kept = used;
		}
		if (user->written & made->written)
			return kept;
	}
	return kept.masker && !outlives(finder, maker, last) ? kept : (struct lanes){ 0 };
}

static bool runs_into_next(const struct executed *at)
{
	return at->work.flow == FLOW_NEXT && at[1].module == at->module &&
	       at[1].address == at->address + at->work.size && at[1].runs == at->runs;
}

void kept_lanes_find(struct executed_code *code)
{
	uint32_t count = code->instructions.count;
	AUTO_FREE struct lanes *kept = must_zalloc(count, sizeof(*kept));
	AUTO_FREE uint32_t *visited_by = must_zalloc(count, sizeof(*visited_by));
	struct finder finder = { code, kept, visited_by };
	uint32_t last_masker = 0; // the last masked instruction of the straight code from here on
	for (uint32_t id = count; --id;) {
		struct executed *at = item(&finder, id);
		struct vector_use *vectors = &at->work.vectors;
		if (last_masker && !runs_into_next(at))
			last_masker = 0;
		// SVE's arithmetic often has a predicate that leaves nothing out.
		bool has_own_mask = vectors->mask_lanes && !at->work.is_scalable;
		if (last_masker && !has_own_mask && vectors->written && vectors->lanes &&
		    !at->work.is_reduced)
			kept[id] = find_kept(&finder, id, last_masker);
		if (vectors->mask_lanes)
			last_masker = last_masker ?: id;
	}
	// Forwards, since a masker's own count must last until those before it have used it.
	for (uint32_t id = 1; id < count; id++) {
		struct executed *at = item(&finder, id);
		if (kept[id].masker && instruction_flops(&at->work) &&
		    item(&finder, kept[id].masker)->lanes == at->lanes) {
			at->iterations = MAX(at->iterations, idle_lanes(&finder, kept[id]));
			at->work.operation_lanes = at->work.vectors.lanes;
		}
	}
	free(finder.ways.items);
}
