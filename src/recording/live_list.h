// Keeps the order of the blocks that are in use. Each has a slot, which stays the same, and an
// index: the number of earlier blocks that are still in use. A zeroed list is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct live_word {
	uint64_t bits; // one for each of 64 slots
	uint64_t sum;  // a node of a Fenwick tree over the numbers of bits
};

struct live_list {
	ARRAY(struct live_word) words;
	// Most blocks are soon released, so the newest slots are kept out of the tree.
	uint64_t newest_bits;
	uint64_t slot_count, count;
};

// Returns the slot of a new last block.
uint64_t live_list_add(struct live_list *list);
void live_list_remove(struct live_list *list, uint64_t slot);
bool live_list_has(const struct live_list *list, uint64_t slot);
uint64_t live_list_index(const struct live_list *list, uint64_t slot);
// `index` must be below the count.
uint64_t live_list_slot(const struct live_list *list, uint64_t index);
// Drops the unused slots, so that each block's index becomes its slot.
void live_list_compact(struct live_list *list);
void live_list_release(struct live_list *list);
