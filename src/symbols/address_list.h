// The addresses of one module, each with its location, in order and quick to search.
#pragma once

#include <stdbool.h>

#include "base/sort.h"

struct address_list {
	struct keyed_list sorted; // the values are locations
	// The span of the addresses is cut into equal parts of 2^shift. This has the position at
	// which each begins, and then the end.
	ARRAY(uint32_t) parts;
	uint64_t lowest;
	int shift;
};

// Fill `sorted` in any order, with at least one address, and then call this.
void address_list_prepare(struct address_list *list);
// How many addresses are lower than this one.
size_t address_list_position(const struct address_list *list, uint64_t address);
// Whether one lies in [start, start + size).
bool address_list_has_any(const struct address_list *list, uint64_t start, uint64_t size);
void address_list_release(struct address_list *list);
