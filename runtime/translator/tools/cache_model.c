#include "translator/tools/cache_model.h"

void cache_model_init(struct cache_model *model, const struct simulation *settings)
{
	model->state.lines[0] = 1UL << 63;
	uint32_t place = FIRST_PLACE;
	uint64_t *entries = model->entries;
	for (enum cache_name name = 0; name < CACHE_NAMES; name++) {
		struct cache_geometry level = settings->caches[name];
		if (!level.sets)
			continue;
		uint32_t shift = __builtin_ctz(level.line_size);
		if (name <= CACHE_D1) {
			model->first[name] =
				(struct first_level){ place, level.ways, level.sets - 1, shift };
			place += level.sets * level.ways;
		} else {
			model->lower[model->lower_count++] =
				(struct lower_level){ entries, level.ways, level.sets - 1, shift };
			entries += (size_t)level.sets * level.ways;
		}
	}
}

// Says whether it missed. Then *evicted is what it replaced, as an entry of a lower level.
// Without `evicted`, no line is ever written.
static inline __attribute__((always_inline)) bool misses_first(struct cache_model *model,
							       const struct first_level *level,
							       uint64_t line, bool writes,
							       uint64_t time, uint64_t *evicted)
{
	bool has_dirty_lines = evicted;
	struct replay_state *state = &model->state;
	size_t place = level->first_place + (line & level->set_mask) * level->ways;
	size_t end = place + level->ways;
	// The place is in the low bits of its age, so that no branch is needed to find it.
	uint64_t oldest = UINT64_MAX;
	for (; place < end && state->lines[place] != line; place++) {
		uint64_t written = has_dirty_lines ? state->used[true][place] : 0;
		oldest = MIN(oldest, MAX(state->used[false][place], written) << 16 | place);
	}
	bool misses = place == end;
	if (misses) {
		place = (uint16_t)oldest;
		if (has_dirty_lines) {
			*evicted = state->lines[place] * 2 + (state->used[true][place] != 0);
			state->used[false][place] = state->used[true][place] = 0;
		}
		state->lines[place] = line;
	}
	state->used[writes][place] = time;
	if (level->set_mask)
		state->hints[(uint16_t)line] = place;
	return misses;
}

static inline __attribute__((always_inline)) bool misses_lower(const struct lower_level *level,
							       uint64_t entry, uint64_t *evicted)
{
	uint64_t set = entry / 2 & level->set_mask, *newest = &level->entries[set];
	uint64_t *at = level->entries + level->set_mask + 1 + set * (level->ways - 1);
	uint64_t moved = *newest;
	for (uint64_t *end = at + level->ways - 1; (moved ^ entry) > 1; at++) {
		if (at == end) {
			*newest = entry;
			*evicted = moved;
			return true;
		}
		uint64_t held = *at;
		*at = moved;
		moved = held;
	}
	*newest = entry | (moved & 1);
	return false;
}

void cache_update_sites(struct cache_model *model)
{
	for (uint32_t i = 0, count = model->missed_count; i < count; i++)
		model->missed[i]->misses[0]++;
	model->missed_count = 0;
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
	// It nearly always misses, and this is seldom in the real caches.
	__builtin_prefetch(&lower->entries[first >> lower->shift & lower->set_mask]);
	uint64_t evicted = 0;
	bool misses = false;
	for (uint64_t line = first >> level->shift; line <= last >> level->shift; line++, time++)
		misses |= misses_first(model, level, line_name(line, kind == WIRE_FETCH), false,
				       time, NULL);
	if (!misses)
		return;
	model->missed[model->missed_count++] = site;
	if (model->missed_count == COUNT_OF(model->missed))
		cache_update_sites(model);
	model->state.events[events[kind][0]]++;
	misses = false;
	for (uint64_t line = first >> lower->shift; line <= last >> lower->shift; line++)
		misses |= misses_lower(lower, line * 2, &evicted);
	if (!misses)
		return;
	site->misses[1]++;
	model->state.events[events[kind][1]]++;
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
