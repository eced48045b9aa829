// A hash map from 64-bit keys to non-zero 32-bit values. A zeroed one is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	uint32_t value;
} __attribute__((packed, aligned(4)));

struct map {
	struct map_entry *entries;
	size_t count;
	size_t capacity; // a power of two
};

void map_grow(struct map *map);
// Makes room for this many entries in all.
void map_reserve(struct map *map, size_t count);
void map_release(struct map *map);

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
	return high * (UINT64_C(1) << 32) + low;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15U;
	return ((uint64_t)(product >> 64) ^ ((uint64_t)product >> 32)) & (map->capacity - 1);
}

// Makes a search for `key` quicker, if it follows in a moment.
// GCC would drop a call of it as having no effect.
static inline __attribute__((always_inline)) void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->capacity)
		__builtin_prefetch(&map->entries[map_home(map, key)]);
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = map_home(map, key);
	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & mask;
	return &map->entries[at];
}

// The value under `key`, or 0.
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
	return map->capacity ? map_probe(map, key)->value : 0;
}

// The place of the value under `key`, valid until the next call.
// If it holds 0 the key is new, and the caller must store a non-zero value there.
static inline uint32_t *map_slot(struct map *map, uint64_t key)
{
	if (map->count * 10 >= map->capacity * 7)
		map_grow(map);
	struct map_entry *entry = map_probe(map, key);
	if (!entry->value) {
		entry->key = key;
		map->count++;
	}
	return &entry->value;
}
