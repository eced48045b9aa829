// Reads the allocations that the translator has seen: see wire/heap_trace.h.
#pragma once

#include "collect/trace/heap_log.h"
#include "collect/trace/tick_clock.h"
#include "collect/trace/tracer.h"
#include "collect/translator/modules.h"
#include "collect/translator/threads.h"

struct translated_heap {
	const struct tracer_options *options;
	struct translated_modules *modules;
	struct translated_threads *threads;
	struct heap_log log;
	struct tick_clock clock;
	ARRAY(struct translated_heap_thread) by_row;
	ARRAY(struct translated_heap_process) by_process;
};

// For translated_modules_open(): tells the translator which functions of the module to watch.
void translated_heap_list_entries(void *context, uint32_t module);
// Takes the threads' news, reads all rings, and writes what is in order.
void translated_heap_read(struct translated_heap *heap);
// Call it for each thread that is finished. `end_ns` is when it was last alive.
void translated_heap_end_thread(struct translated_heap *heap, struct translated_thread *thread,
				uint64_t end_ns);
// Writes the rest, once all threads are finished.
void translated_heap_finish(struct translated_heap *heap, const struct child *child);
void translated_heap_release(struct translated_heap *heap);
