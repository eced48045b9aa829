// One thread's caches. Each replaces its least recently used line, and a write allocates.
#pragma once

#include "translator/base/system.h"
#include "wire/simulation.h"

// Both first levels share their tables, so this bit tells the address of code from that of data.
#define FETCH_BIT (1UL << 60)

struct first_level {
	uint32_t first_way, ways, set_mask, shift;
};

// Each set is in the order of use. An entry is a line's number, doubled, plus one if it is dirty.
struct lower_level {
	uint64_t *entries;
	uint32_t ways, set_mask, shift;
};

struct cache_model {
	struct first_level first[2]; // for code, and for data
	struct lower_level lower[2];
	uint32_t lower_count;
	// For traffic: how many accesses each one stands for, and the lines that came from memory.
	uint32_t weight;
	uint64_t fills;
	// By the low bits of a line's number: the way that it was last seen in. That way is in the
	// line's own set, so it cannot hold the next line. Way 0 holds nothing.
	uint16_t hints[1 << 16];
	// By way: its line, and when that was last read, and written. It is dirty if the last is
	// not 0. A hit only notes its time, so nothing moves until a miss looks for the oldest.
	uint64_t lines[1 + 2 * WIRE_MAX_FIRST_LEVEL_LINES];
	uint64_t used[1 + 2 * WIRE_MAX_FIRST_LEVEL_LINES][2];
	uint64_t entries[WIRE_MAX_CACHE_LINES];
};

// `model` must be zeroed.
void cache_model_init(struct cache_model *model, const struct simulation *settings);

// The common case: an access that lies in one line, and finds it where it was last time. `time`
// must be later than that of any earlier access.
static inline bool cache_hits_at_once(struct cache_model *model, uint64_t first_line,
				      uint64_t last_line, size_t writes, uint64_t time)
{
	size_t way = model->hints[(uint16_t)first_line];
	if (__builtin_expect(model->lines[way] != last_line, false))
		return false;
	model->used[way][writes] = time;
	return true;
}

// These take any access to one or two lines, by its first and last byte. They use `time` and the
// one after it.
void cache_count_misses(struct cache_model *model, uint64_t first, uint64_t last, bool writes,
			uint64_t time, struct wire_site *site);
void cache_count_traffic(struct cache_model *model, uint64_t first, uint64_t last, bool writes,
			 uint64_t time, struct wire_site *site);
