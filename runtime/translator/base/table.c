#include "translator/base/table.h"

enum { FIRST_CAPACITY = 4096, GROWTH = 4 };

static void grow(struct table *table)
{
	struct table old = *table;
	size_t old_capacity = old.entries ? old.mask + 1UL : 0;
	size_t capacity = old_capacity ? old_capacity * GROWTH : FIRST_CAPACITY;
	table->entries = own_memory(capacity * sizeof(struct table_entry));
	table->mask = capacity - 1;
	own_memory_prepare(table->entries, capacity * sizeof(struct table_entry));
	for (size_t i = 0; i < old_capacity; i++)
		if (old.entries[i].key)
			*table_probe(table, old.entries[i].key) = old.entries[i];
	if (old.entries)
		system_call(SYS_munmap, old.entries, old_capacity * sizeof(struct table_entry));
}

uint32_t table_set(struct table *table, uint64_t key, uint32_t value)
{
	if (table->count >= table->mask - table->mask / 3)
		grow(table);
	struct table_entry *entry = table_probe(table, key);
	uint32_t before = entry->value;
	table->count += !entry->key;
	*entry = (struct table_entry){ key, value };
	return before;
}
