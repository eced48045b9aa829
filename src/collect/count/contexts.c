#include "collect/count/contexts.h"

#include <stdlib.h>

#include "base/array.h"

#define PINNED (UINT64_C(1) << 63)

enum { FIRST_CAPACITY = 4096, HUGE_PAGE = 2 << 20 };

static void allocate(struct context_table *table, size_t capacity)
{
	size_t size = capacity * sizeof(struct context);
	table->entries = aligned_alloc(MIN(size, HUGE_PAGE), size);
	if (!table->entries)
		abort();
	prefer_huge_pages(table->entries, size);
	memset(table->entries, 0, size);
	table->capacity = capacity;
	table->shift = __builtin_clzl(capacity) + 1;
}

void contexts_init(struct context_table *table)
{
	*table = (struct context_table){ 0 };
	allocate(table, FIRST_CAPACITY);
}

void contexts_release(struct context_table *table)
{
	free(table->entries);
}

void contexts_grow(struct context_table *table)
{
	struct context_table old = *table;
	allocate(table, old.capacity * (old.capacity * sizeof(struct context) < HUGE_PAGE ? 4 : 2));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].hash)
			*contexts_probe(table, old.entries[i].hash) = old.entries[i];
	contexts_release(&old);
}

void contexts_pin(struct context_table *table, context_hash hash)
{
	struct context *context = contexts_probe(table, hash);
	context->total |= context->hash ? PINNED : 0;
}

static int magnitude(uint64_t total)
{
	return 63 - __builtin_clzl(total | 1);
}

void contexts_thin(struct context_table *table)
{
	size_t counts[64] = { 0 };
	size_t gap = 0;
	for (size_t i = 0; i < table->capacity; i++) {
		counts[magnitude(table->entries[i].total)] += table->entries[i].hash != 0;
		gap = table->entries[i].hash ? gap : i;
	}
	int smallest = magnitude(PINNED);
	for (size_t kept = counts[smallest];
	     smallest > 1 && kept + counts[smallest - 1] <= table->count / 4;)
		kept += counts[--smallest];

	// From a free place on, each context can only move back toward its home.
	table->count = 0;
	for (size_t step = 1; step <= table->capacity; step++) {
		struct context *place = &table->entries[(gap + step) & (table->capacity - 1)];
		struct context context = *place;
		*place = (struct context){ 0 };
		if (magnitude(context.total) < smallest)
			continue;
		context.total &= ~PINNED;
		*contexts_probe(table, context.hash) = context;
		table->count++;
	}
}
