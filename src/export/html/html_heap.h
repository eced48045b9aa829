// The page's section on the heap, and each measure of the heap as a metric of the page.
#pragma once

#include "analysis/kinds/heap_profile.h"
#include "export/html/html_page.h"

// What stands for a measure in the page's address, as "leaked" or "leaked-blocks". The caller owns
// it.
char *page_heap_key(enum heap_measure measure, enum heap_unit unit);
struct error *page_write_heap(const struct page *page, const struct heap *heap);
struct error *page_write_heap_metrics(const struct page *first, const struct heap *heap);
