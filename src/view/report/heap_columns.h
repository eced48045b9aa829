// What a table or a tree of a heap has besides the unit that it is sorted by.
#pragma once

#include "analysis/kinds/heap.h"
#include "analysis/profile/report.h"

// Adds bytes and blocks to each row, and in a table of code the typical size and lifetime.
struct error *heap_add_columns(struct heap *heap, struct report *report);

// As in "250 ns", or "<100.00 µs".
void heap_add_lifetime(struct buffer *out, struct heap_typical typical);
