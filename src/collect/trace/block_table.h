// Finds a number by the address of a block. Programs use neighbouring blocks together, so their
// numbers lie side by side here, which misses the cache far less often than a hash of each address.
#pragma once

#include "base/array.h"
#include "base/map.h"

// A zeroed one is empty.
struct block_table {
	ARRAY(uint32_t) cells;
	// Both give an index into `cells`, plus one.
	struct map first_of_span, unaligned;
};

enum { BLOCK_ALIGNMENT = 16, BLOCK_SPAN = 1024 };

// The place of the number for this address, valid until the next call. It starts as 0.
static inline uint32_t *block_table_cell(struct block_table *table, uint64_t address)
{
	bool is_aligned = address % BLOCK_ALIGNMENT == 0;
	uint32_t *first = is_aligned ? map_slot(&table->first_of_span, address / BLOCK_SPAN)
				     : map_slot(&table->unaligned, address);
	if (!*first) {
		*first = table->cells.count + 1;
		array_extend(&table->cells,
			     table->cells.count + (is_aligned ? BLOCK_SPAN / BLOCK_ALIGNMENT : 1));
	}
	size_t offset = is_aligned ? address % BLOCK_SPAN / BLOCK_ALIGNMENT : 0;
	return &table->cells.items[*first - 1 + offset];
}

// These two serve to fetch a cell into the cache, in two steps. For an unaligned address they may
// find the wrong one.
static inline __attribute__((always_inline)) void
block_table_prefetch(const struct block_table *table, uint64_t address)
{
	map_prefetch(&table->first_of_span, address / BLOCK_SPAN);
}

static inline const uint32_t *block_table_peek(const struct block_table *table, uint64_t address)
{
	static const uint32_t none;
	uint32_t first = map_get(&table->first_of_span, address / BLOCK_SPAN);
	return first ? &table->cells.items[first - 1 + address % BLOCK_SPAN / BLOCK_ALIGNMENT]
		     : &none;
}

static inline void block_table_release(struct block_table *table)
{
	free(table->cells.items);
	map_release(&table->first_of_span);
	map_release(&table->unaligned);
}
