#include "translator/tools/cache_model.h"

void cache_model_init(struct cache_model *model, const struct simulation *settings)
{
	model->lines[0] = UINT64_MAX;
	uint32_t way = 1;
	uint64_t *entries = model->entries;
	for (enum cache_name name = 0; name < CACHE_NAMES; name++) {
		struct cache_geometry cache = settings->caches[name];
		if (!cache.sets)
			continue;
		uint32_t shift = __builtin_ctz(cache.line_size);
		if (name <= CACHE_D1) {
			model->first[name] =
				(struct first_level){ way, cache.ways, cache.sets - 1, shift };
			way += cache.sets * cache.ways;
		} else {
			model->lower[model->lower_count++] =
				(struct lower_level){ entries, cache.ways, cache.sets - 1, shift };
			entries += (size_t)cache.sets * cache.ways;
		}
	}
}

// Says whether it missed. Then *evicted is what it replaced, as an entry of a lower level.
static inline __attribute__((always_inline)) bool misses_first(struct cache_model *model,
							       const struct first_level *cache,
							       uint64_t line, bool writes,
							       uint64_t time, uint64_t *evicted)
{
	size_t way = cache->first_way + (line & cache->set_mask) * cache->ways,
	       end = way + cache->ways;
	// The way is in the low bits of its age, so that no branch is needed to find it.
	uint64_t oldest = UINT64_MAX;
	for (; way < end && model->lines[way] != line; way++) {
		uint64_t age = MAX(model->used[way][false], model->used[way][true]) << 16 | way;
		oldest = MIN(oldest, age);
	}
	bool misses = way == end;
	if (misses) {
		way = (uint16_t)oldest;
		*evicted = model->lines[way] * 2 + (model->used[way][true] != 0);
		model->lines[way] = line;
		model->used[way][true] = 0;
	}
	model->used[way][writes] = time;
	if (cache->set_mask)
		model->hints[(uint16_t)line] = way;
	return misses;
}

static inline __attribute__((always_inline)) bool misses_lower(const struct lower_level *cache,
							       uint64_t entry, uint64_t *evicted)
{
	uint64_t *set = cache->entries + (entry / 2 & cache->set_mask) * cache->ways;
	uint64_t moved = entry;
	for (uint64_t *at = set, *end = set + cache->ways; at < end; at++) {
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
void cache_count_misses(struct cache_model *model, uint64_t first, uint64_t last, bool writes,
			uint64_t time, struct wire_site *site)
{
	const struct first_level *cache = &model->first[first & FETCH_BIT ? CACHE_I1 : CACHE_D1];
	uint64_t evicted = 0;
	bool misses = false;
	for (uint64_t line = first >> cache->shift; line <= last >> cache->shift; line++, time++)
		misses |= !cache_hits_at_once(model, line, line, writes, time) &&
			  misses_first(model, cache, line, writes, time, &evicted);
	if (!misses)
		return;
	site->misses[0]++;
	misses = false;
	const struct lower_level *lower = &model->lower[0];
	for (uint64_t line = (first & ~FETCH_BIT) >> lower->shift;
	     line <= (last & ~FETCH_BIT) >> lower->shift; line++)
		misses |= misses_lower(lower, line * 2, &evicted);
	site->misses[1] += misses;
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
	const struct first_level *cache = &model->first[CACHE_D1];
	uint64_t size = (uint64_t)model->weight << cache->shift;
	for (uint64_t line = first >> cache->shift; line <= last >> cache->shift; line++, time++) {
		uint64_t evicted = 0;
		if (!misses_first(model, cache, line, writes, time, &evicted))
			continue;
		vote_for_stride(site, first, model->weight);
		move_line(model, line * 2, size, site);
		if (evicted & 1)
			move_line(model, evicted, size, site);
	}
}
