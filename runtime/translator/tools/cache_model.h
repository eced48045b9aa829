// One thread's caches. Each replaces its least recently used line, and a write allocates.
#pragma once

#include "translator/engine/access_replay.h"

struct first_level {
	uint32_t first_place, ways, set_mask, shift;
};

// Each set is in the order of use. An entry is a line's number, doubled, plus one if it is dirty.
// Most hits are on the newest entry of a set, so those come first, side by side, and then the rest
// of each set.
struct lower_level {
	uint64_t *entries;
	uint32_t ways, set_mask, shift;
};

struct cache_model {
	struct first_level first[2]; // for code, and for data
	struct lower_level lower[2];
	uint32_t lower_count;
	uint64_t fills; // for traffic: the lines that came from memory
	// The sites of first-level misses that they do not count yet. A site is seldom in the real
	// caches, and a CPU fetches many of them faster than one at a time.
	uint32_t missed_count;
	struct wire_site *missed[256];
	_Alignas(64) struct replay_state state;
	uint64_t entries[WIRE_MAX_CACHE_LINES];
};

// `model` must be zeroed.
void cache_model_init(struct cache_model *model, const struct simulation *settings);

// Both first levels share their hints, so a line of code goes by the complement of its number.
static inline uint64_t line_name(uint64_t number, bool is_code)
{
	return is_code ? ~number : number;
}

// The common case: an access that lies in one line, and finds it where it was last time. `time`
// must be later than that of any earlier access.
static inline bool cache_hits_at_once(struct cache_model *model, uint64_t first_line,
				      uint64_t last_line, size_t writes, uint64_t time)
{
	uint16_t place = model->state.hints[(uint16_t)first_line];
	if (model->state.lines[place] != last_line)
		return false;
	model->state.used[writes][place] = time;
	return true;
}

// These take any access to one or two lines, by its first and last byte. They use `time` and the
// one after it.
void cache_count_misses(struct cache_model *model, uint64_t first, uint64_t last,
			enum wire_site_kind kind, uint64_t time, struct wire_site *site);
void cache_count_traffic(struct cache_model *model, uint64_t first, uint64_t last, bool writes,
			 uint64_t time, struct wire_site *site);
// Adds `missed` to the sites.
void cache_update_sites(struct cache_model *model);
