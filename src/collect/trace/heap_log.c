#include "collect/trace/heap_log.h"

#include "wire/tracer.h"

void heap_log_add(struct heap_log *log, struct heap_change change)
{
	change.order = log->waiting.count;
	array_push(&log->waiting, change);
}

static void write_row(struct heap_log *log, const struct heap_block *block, enum heap_event event,
		      uint64_t time_ns)
{
	log->time_ns = MAX(log->time_ns, time_ns);
	writer_add_event(log->writer, STREAM_ALLOCATIONS,
			 (uint64_t[ALLOCATION_COLUMNS]){ log->time_ns, block->thread, block->stack,
							 block->address & ~TRACE_CUSTOM_BLOCK,
							 block->size, event,
							 log->time_ns - block->time_ns });
}

static void release_heap(struct process_heap *heap)
{
	free(heap->blocks.items);
	map_release(&heap->block_at);
	*heap = (struct process_heap){ 0 };
}

static void end_heap(struct heap_log *log, struct process_heap *heap, uint64_t time_ns)
{
	array_for_each (block, &heap->blocks)
		if (block->is_live)
			write_row(log, block, HEAP_LEFT, time_ns);
	release_heap(heap);
}

static void apply(struct heap_log *log, const struct heap_change *change)
{
	uint32_t process = log->stacks.rec->threads.items[change->thread].process;
	array_extend(&log->heaps, (size_t)process + 1);
	struct process_heap *heap = &log->heaps.items[process];
	if (change->event == HEAP_LEFT) {
		end_heap(log, heap, change->time_ns);
		return;
	}
	uint32_t known = map_get(&heap->block_at, change->address);
	struct heap_block *block = known ? &heap->blocks.items[known - 1] : NULL;
	// A release may arrive only after another thread has got the same address. That allocation
	// has then ended the old block already, and the release is ignored because it is older than
	// the new block.
	if (block && block->is_live &&
	    (change->event == HEAP_ALLOCATED || change->time_ns >= block->stamped_ns)) {
		write_row(log, block, HEAP_RELEASED, change->time_ns);
		block->is_live = false;
	}
	if (change->event == HEAP_RELEASED)
		return;
	if (!block) {
		known = *map_slot(&heap->block_at, change->address) =
			array_push(&heap->blocks, (struct heap_block){ 0 }) + 1;
		block = &heap->blocks.items[known - 1];
	}
	*block = (struct heap_block){ MAX(log->time_ns, change->time_ns),
				      change->time_ns,
				      change->address,
				      change->size,
				      change->thread,
				      change->stack,
				      true };
	write_row(log, block, HEAP_ALLOCATED, block->time_ns);
	log->allocations++;
}

static int by_time(const void *left, const void *right)
{
	const struct heap_change *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->order, b->order);
}

void heap_log_write_until(struct heap_log *log, uint64_t time_ns)
{
	struct heap_change *changes = log->waiting.items;
	size_t count = log->waiting.count;
	size_t sorted = 1;
	while (sorted < count && changes[sorted - 1].time_ns <= changes[sorted].time_ns)
		sorted++;
	if (sorted < count)
		array_sort(&log->waiting, by_time);
	size_t done = 0;
	for (; done < count && changes[done].time_ns < time_ns; done++)
		apply(log, &changes[done]);
	log->waiting.count = 0;
	for (; done < count; done++)
		heap_log_add(log, changes[done]);
}

void heap_log_release(struct heap_log *log)
{
	array_for_each (heap, &log->heaps)
		release_heap(heap);
	free(log->heaps.items);
	free(log->waiting.items);
	stack_builder_release(&log->stacks);
}
