// Finds a number by the address of a block. Programs use neighbouring blocks together, so their
// numbers lie side by side here, which misses the cache far less often than a hash of each address.
#pragma once

#include "base/array.h"
#include "base/map.h"

enum { BLOCK_ALIGNMENT = 16, BLOCK_SPAN = 1024 };

// For the aligned addresses among BLOCK_SPAN bytes.
struct block_span {
	uint32_t cells[BLOCK_SPAN / BLOCK_ALIGNMENT];
};

// A zeroed one is empty. The maps give an index, plus one.
struct block_table {
	ARRAY(struct block_span) spans;
	struct map span_at;
	ARRAY(uint32_t) unaligned_cells;
	struct map unaligned_at;
};

// The place of the number for this address, valid until the next call. It starts as 0.
static inline uint32_t *block_table_cell(struct block_table *table, uint64_t address)
{
	if (address % BLOCK_ALIGNMENT) {
		uint32_t *cell = map_slot(&table->unaligned_at, address);
		if (!*cell)
			*cell = array_push(&table->unaligned_cells, 0) + 1;
		return &table->unaligned_cells.items[*cell - 1];
	}
	uint32_t *span = map_slot(&table->span_at, address / BLOCK_SPAN);
	if (!*span)
		array_extend(&table->spans, *span = table->spans.count + 1);
	return &table->spans.items[*span - 1].cells[address % BLOCK_SPAN / BLOCK_ALIGNMENT];
}

// These two serve to fetch a cell into the cache, in two steps. For an unaligned address they find
// the wrong one.
static inline __attribute__((always_inline)) void
block_table_prefetch(const struct block_table *table, uint64_t address)
{
	map_prefetch(&table->span_at, address / BLOCK_SPAN);
}

static inline const uint32_t *block_table_peek(const struct block_table *table, uint64_t address)
{
	static const uint32_t none;
	uint32_t span = map_get(&table->span_at, address / BLOCK_SPAN);
	return span ? &table->spans.items[span - 1].cells[address % BLOCK_SPAN / BLOCK_ALIGNMENT]
		    : &none;
}

static inline void block_table_release(struct block_table *table)
{
	free(table->spans.items);
	map_release(&table->span_at);
	free(table->unaligned_cells.items);
	map_release(&table->unaligned_at);
}
