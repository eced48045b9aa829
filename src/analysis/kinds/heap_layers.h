// An allocation belongs to the program's own code, not to the allocators, containers and other
// library layers through which that code asked for it.
#pragma once

#include "analysis/kinds/heap.h"

// For each function, whether it is such a layer. The caller owns the array.
bool *heap_find_layers(const struct recording *rec);

// Takes the layers off the inner end of each site's stack, unless nothing would be left. It may add
// locations and stacks, so call it before a profile is loaded.
void heap_skip_layers(struct heap *heap, struct recording *rec);
