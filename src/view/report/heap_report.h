// A heap: its course over time, its stages, and its largest stacks.
#pragma once

#include "analysis/kinds/heap.h"
#include "view/report/report_formats.h"

struct heap_view {
	const struct heap *heap;
	enum heap_measure measure;
	const struct report *report; // by line, of the recording that the heap has become
	size_t top;		     // stacks, or 0 for all
	size_t depth;		     // frames of each stack in text, or 0 for all
};

void heap_write(const struct heap_view *view, enum report_format format, struct output *out);
