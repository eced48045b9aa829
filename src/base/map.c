#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

void map_grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : 64;
	map->entries = must_zalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*map_probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

void map_release(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
