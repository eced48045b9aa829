// The page's section on the heap, and each measure of the heap as a metric of the page.
#pragma once

#include "analysis/kinds/heap.h"
#include "export/html/html_page.h"

// One measure of a heap as a profile. The recording is of the kind `heap` until this is released.
struct heap_profile {
	struct recording_file file;
	struct heap heap;
	size_t fact_count;
	struct profile *profile;
};

// Borrows the file and the heap. Release *out even if the call fails.
struct error *heap_profile_load(const struct recording_file *file, const struct heap *heap,
				enum heap_measure measure, struct heap_profile *out);
void heap_profile_release(struct heap_profile *shown);

void page_write_heap(const struct page *page, const struct heap *heap);
struct error *page_write_heap_metrics(const struct page *first, const struct heap *heap);
