#include "base/intern.h"

#include <xxhash.h>

enum { BLOCK_SIZE = 64 * 1024 };

static const char *store(struct intern_table *table, const void *bytes, size_t size)
{
	if (size >= table->free_size) {
		table->free_size = MAX(size + 1, (size_t)BLOCK_SIZE);
		table->free_start = must_alloc(table->free_size);
		array_push(&table->blocks, table->free_start);
	}
	char *copy = memcpy(table->free_start, bytes, size);
	copy[size] = '\0';
	table->free_start += size + 1;
	table->free_size -= size + 1;
	return copy;
}

uint32_t intern_bytes(struct intern_table *table, const void *bytes, size_t size)
{
	if (!size)
		return 0;
	array_extend(&table->entries, 1);
	// Strings whose hashes collide take the following keys.
	for (uint64_t key = XXH3_64bits(bytes, size);; key++) {
		uint32_t *id = map_slot(&table->by_hash, key);
		if (!*id) {
			struct interned entry = { store(table, bytes, size), size };
			*id = array_push(&table->entries, entry);
			return *id;
		}
		struct interned known = table->entries.items[*id];
		if (known.size == size && memcmp(known.bytes, bytes, size) == 0)
			return *id;
	}
}

void intern_release(struct intern_table *table)
{
	free(table->entries.items);
	map_release(&table->by_hash);
	string_list_release(&table->blocks);
	*table = (struct intern_table){ 0 };
}
