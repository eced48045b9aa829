#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LEAST_CAPACITY = 64 };

static void resize(struct map *map, size_t capacity)
{
	struct map old = *map;
	map->capacity = capacity;
	map->entries = must_zalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*map_probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

void map_grow(struct map *map)
{
	resize(map, map->capacity ? map->capacity * 2 : LEAST_CAPACITY);
}

void map_reserve(struct map *map, size_t count)
{
	size_t capacity = MAX(map->capacity, (size_t)LEAST_CAPACITY);
	while (count * 10 >= capacity * 7)
		capacity *= 2;
	if (capacity > map->capacity)
		resize(map, capacity);
}

void map_release(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
