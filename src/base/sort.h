// Sorts long lists by a number, several times faster than qsort().
#pragma once

#include <stdint.h>

#include "base/array.h"

struct keyed {
	uint64_t key;
	uint32_t value;
} __attribute__((packed, aligned(4)));

struct keyed_list {
	struct keyed *items;
	size_t count, capacity;
};

// Items with equal keys keep their order. A list made of a few sorted runs costs little.
void keyed_sort(struct keyed_list *list);
