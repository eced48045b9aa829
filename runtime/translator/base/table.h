// A hash table from numbers to numbers, neither of which is 0. A zeroed table is empty.
#pragma once

#include "translator/base/system.h"

struct table {
	struct table_entry {
		uint64_t key;
		uint32_t value;
	} __attribute__((packed, aligned(4))) * entries;
	uint32_t count, mask;
};

static inline uint32_t table_home(const struct table *table, uint64_t key)
{
	return key * 0x9e3779b97f4a7c15UL >> 36 & table->mask;
}

static inline struct table_entry *table_probe(const struct table *table, uint64_t key)
{
	uint32_t index = table_home(table, key);
	while (table->entries[index].key && table->entries[index].key != key)
		index = (index + 1) & table->mask;
	return &table->entries[index];
}

// 0 if there is none.
static inline uint32_t table_get(const struct table *table, uint64_t key)
{
	return table->entries ? table_probe(table, key)->value : 0;
}

// Returns the value from before.
uint32_t table_set(struct table *table, uint64_t key, uint32_t value);
