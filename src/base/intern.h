// Gives each distinct byte string a dense id. A zeroed table is empty; id 0 is the empty string.
#pragma once

#include "base/array.h"
#include "base/map.h"

struct interned {
	const char *bytes; // followed by a NUL; stays in place until intern_release()
	uint32_t size;
};

struct intern_table {
	ARRAY(struct interned) entries;
	struct map by_hash;
	struct string_list blocks;
	char *free_start;
	size_t free_size;
};

uint32_t intern_bytes(struct intern_table *table, const void *bytes, size_t size);
void intern_release(struct intern_table *table);

// NULL counts as the empty string.
static inline uint32_t intern_text(struct intern_table *table, const char *text)
{
	return text ? intern_bytes(table, text, strlen(text)) : 0;
}

static inline size_t intern_count(const struct intern_table *table)
{
	return MAX(table->entries.count, 1);
}

static inline struct interned intern_get(const struct intern_table *table, uint32_t id)
{
	return id ? table->entries.items[id] : (struct interned){ "", 0 };
}
