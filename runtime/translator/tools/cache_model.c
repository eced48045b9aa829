#include "translator/tools/cache_model.h"

void cache_model_init(struct cache_model *model, const struct simulation *settings)
{
	model->state.nothing.line = 1UL << 63;
	uint32_t way = 0;
	uint64_t *entries = model->entries;
	for (enum cache_name name = 0; name < CACHE_NAMES; name++) {
		struct cache_geometry level = settings->caches[name];
		if (!level.sets)
			continue;
		uint32_t shift = __builtin_ctz(level.line_size);
		if (name <= CACHE_D1) {
			model->first[name] =
				(struct first_level){ way, level.ways, level.sets - 1, shift };
			way += level.sets * level.ways;
		} else {
			model->lower[model->lower_count++] =
				(struct lower_level){ entries, level.ways, level.sets - 1, shift };
			entries += (size_t)level.sets * level.ways;
		}
	}
}

// Says whether it missed. Then *evicted is what it replaced, as an entry of a lower level.
static inline __attribute__((always_inline)) bool misses_first(struct cache_model *model,
							       const struct first_level *level,
							       uint64_t line, bool writes,
							       uint64_t time, uint64_t *evicted)
{
	struct cached_line *set =
		&model->state.lines[level->first_way + (line & level->set_mask) * level->ways];
	// The way is in the low bits of its age, so that no branch is needed to find it.
	uint64_t oldest = UINT64_MAX;
	size_t way = 0;
	for (; way < level->ways && set[way].line != line; way++) {
		uint64_t age = MAX(set[way].used[false], set[way].used[true]) << 16 | way;
		oldest = MIN(oldest, age);
	}
	bool misses = way == level->ways;
	struct cached_line *found = &set[misses ? (uint16_t)oldest : way];
	if (misses) {
		*evicted = found->line * 2 + (found->used[true] != 0);
		*found = (struct cached_line){ line };
	}
	found->used[writes] = time;
	if (level->set_mask)
		model->state.hints[(uint16_t)line] = (char *)found - (char *)&model->state;
	return misses;
}

static inline __attribute__((always_inline)) bool misses_lower(const struct lower_level *level,
							       uint64_t entry, uint64_t *evicted)
{
	uint64_t *set = level->entries + (entry / 2 & level->set_mask) * level->ways;
	uint64_t moved = entry;
	for (uint64_t *at = set, *end = set + level->ways; at < end; at++) {
		uint64_t held = *at;
		*at = moved;
		if ((held ^ entry) <= 1) {
			*set |= held & 1;
			return false;
		}
		moved = held;
	}
	*evicted = moved;
	return true;
}

// An access to two lines is at most one miss. If either misses, both go on to the last level.
void cache_count_misses(struct cache_model *model, uint64_t first, uint64_t last,
			enum wire_site_kind kind, uint64_t time, struct wire_site *site)
{
	static const uint8_t events[][2] = { [WIRE_FETCH] = { WIRE_I1MR, WIRE_ILMR },
					     [WIRE_READ] = { WIRE_D1MR, WIRE_DLMR },
					     [WIRE_WRITE] = { WIRE_D1MW, WIRE_DLMW } };
	const struct first_level *level = &model->first[kind == WIRE_FETCH ? CACHE_I1 : CACHE_D1];
	const struct lower_level *lower = &model->lower[0];
	// It nearly always misses, and these two are seldom in the real caches.
	__builtin_prefetch(site->misses);
	__builtin_prefetch(lower->entries +
			   (first >> lower->shift & lower->set_mask) * lower->ways);
	uint64_t evicted = 0;
	bool misses = false;
	for (uint64_t line = first >> level->shift; line <= last >> level->shift; line++, time++)
		misses |= misses_first(model, level, line_name(line, kind == WIRE_FETCH), false,
				       time, &evicted);
	if (!misses)
		return;
	site->misses[0]++;
	model->state.events[events[kind][0]]++;
	misses = false;
	for (uint64_t line = first >> lower->shift; line <= last >> lower->shift; line++)
		misses |= misses_lower(lower, line * 2, &evicted);
	site->misses[1] += misses;
	model->state.events[events[kind][1]] += misses;
}

// A line moves to or from a lower level, which is memory if there is no such cache. A dirty line
// that is written back is whole, and needs no fill.
static inline __attribute__((always_inline)) void
move_line(struct cache_model *model, uint64_t entry, uint64_t size, struct wire_site *site)
{
	uint64_t evicted[2] = { 0, 0 };
	site->misses[0] += size;
	if (!model->lower_count || !misses_lower(&model->lower[0], entry, &evicted[0]))
		return;
	const uint64_t moved[] = { entry, evicted[0] };
	for (size_t i = 0; i < COUNT_OF(moved); i++) {
		bool is_fill = i == 0;
		if (is_fill == (moved[i] & 1))
			continue;
		site->misses[1] += size;
		bool has_third = model->lower_count > 1;
		bool misses = !has_third || misses_lower(&model->lower[1], moved[i], &evicted[1]);
		model->fills += misses && is_fill;
		if (has_third && misses)
			site->misses[2] += (is_fill + (evicted[1] & 1)) * size;
	}
}

// Boyer and Moore's vote for a majority.
static void vote_for_stride(struct wire_site *site, uint64_t address, uint32_t weight)
{
	int64_t stride = (int64_t)(address - site->missed_at);
	site->missed_at = address;
	if (!site->votes && stride == (int32_t)stride)
		site->stride = (int32_t)stride;
	if (stride == site->stride)
		site->votes += MIN(weight, UINT32_MAX - site->votes);
	else
		site->votes -= MIN(weight, site->votes);
}

void cache_count_traffic(struct cache_model *model, uint64_t first, uint64_t last, bool writes,
			 uint64_t time, struct wire_site *site)
{
	const struct first_level *level = &model->first[CACHE_D1];
	uint64_t size = model->state.weight << level->shift;
	for (uint64_t line = first >> level->shift; line <= last >> level->shift; line++, time++) {
		uint64_t evicted = 0;
		if (!misses_first(model, level, line, writes, time, &evicted))
			continue;
		vote_for_stride(site, first, model->state.weight);
		move_line(model, line * 2, size, site);
		if (evicted & 1)
			move_line(model, evicted, size, site);
	}
}
