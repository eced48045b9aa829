// Holds the areas of vm_areas.h in the order of their addresses. Each operation takes time that
// grows with the logarithm of their number.
#pragma once

#include "translator/base/vm_areas.h"

// The first area that ends after the address, or NULL. Its start and end must not be changed.
struct vm_area *area_tree_from(uint64_t address);
// The area must not be empty, and must overlap no other.
void area_tree_insert(struct vm_area area);
// Takes out an area that area_tree_from() returned. The others stay where they are in memory.
void area_tree_erase(struct vm_area *area);

struct room_request {
	uint64_t size, alignment, floor, ceiling;
};

// The highest start of a free place between the floor and the ceiling, or 0.
uint64_t area_tree_highest_room(const struct room_request *request);
