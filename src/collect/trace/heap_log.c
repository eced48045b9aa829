#include "collect/trace/heap_log.h"

#include <unistd.h>

#include "base/sort.h"
#include "wire/tracer.h"

enum { PREFETCHED_CHANGES = 64 };

// Sets the time of the next rows.
static void advance(struct heap_log *log, uint64_t time_ns)
{
	if (!log->keeps_exact_times && log->allocations >= HEAP_EXACT_ALLOCATIONS) {
		log->coarse_from_ns = log->coarse_from_ns ?: log->time_ns;
		time_ns -= time_ns % HEAP_TIME_STEP_NS;
	}
	log->time_ns = MAX(log->time_ns, time_ns);
}

static inline struct packed_block packed(const struct heap_block *block, uint64_t born_ns)
{
	return (struct packed_block){ born_ns, block->address & ~TRACE_CUSTOM_BLOCK, block->size,
				      block->thread, block->stack };
}

static struct heap_block begin_block(struct heap_log *log, const struct heap_change *change)
{
	struct heap_block block = {
		.stamped_ns = change->time_ns,
		.born_ns = log->time_ns,
		.address = change->address,
		.size = change->size,
		.thread = change->thread,
		.stack = change->stack,
		.is_live = true,
		.is_listed = !heap_list_is_full(&log->packer->history),
		.left_as = HEAP_LEFT,
	};
	struct packed_block row = packed(&block, log->time_ns);
	if (block.is_listed)
		block.slot = heap_packer_allocate(log->packer, &row);
	else
		heap_packer_spell_out(log->packer, log->time_ns, &row, HEAP_ALLOCATED);
	writer_spill_heap(log->writer);
	log->allocations++;
	log->bytes += change->size;
	log->peak_bytes = MAX(log->peak_bytes, log->bytes);
	return block;
}

static void end_block(struct heap_log *log, const struct heap_block *block, enum heap_event event)
{
	if (block->is_listed) {
		heap_packer_end_block(log->packer, log->time_ns, block->slot, event);
	} else {
		struct packed_block row = packed(block, block->born_ns);
		heap_packer_spell_out(log->packer, log->time_ns, &row, event);
	}
	writer_spill_heap(log->writer);
	log->bytes -= block->size;
}

static void renumber(const struct live_list *live, struct heap_blocks *blocks)
{
	array_for_each (block, blocks)
		if (block->is_live && block->is_listed)
			block->slot = live_list_index(live, block->slot);
}

// The list of live blocks would else grow with the length of the run. This visits every entry, so
// it waits until there are many slots for each.
static void drop_unused_slots(struct heap_log *log)
{
	enum { SLOTS_FOR_EACH_ENTRY = 16 };
	struct live_list *live = &log->packer->history.live;
	if (live->slot_count <=
	    SLOTS_FOR_EACH_ENTRY * (log->entry_count + live->count + log->heaps.count))
		return;
	array_for_each (heap, &log->heaps) {
		renumber(live, &heap->blocks);
		renumber(live, &heap->mappings);
	}
	live_list_compact(live);
}

static void release_heap(struct process_heap *heap)
{
	free(heap->blocks.items);
	free(heap->mappings.items);
	free(heap->unused.items);
	block_table_release(&heap->block_at);
	*heap = (struct process_heap){ 0 };
}

static void end_heap(struct heap_log *log, struct process_heap *heap)
{
	// In the order of their slots, the blocks take next to no room in the file.
	AUTO_ARRAY struct keyed_list left = { 0 };
	array_for_each (block, &heap->blocks)
		if (block->is_live && block->is_listed) {
			array_push(&left, (struct keyed){ block->slot, block->left_as });
			log->bytes -= block->size;
		} else if (block->is_live) {
			end_block(log, block, block->left_as);
		}
	keyed_sort(&left);
	for (size_t i = left.count; i--;) {
		heap_packer_end_block(log->packer, log->time_ns, left.items[i].key,
				      left.items[i].value);
		writer_spill_heap(log->writer);
	}
	log->entry_count -= heap->blocks.count;
	array_for_each (mapping, &heap->mappings)
		end_block(log, mapping, mapping->left_as);
	release_heap(heap);
}

// The first mapping that ends after the address.
static size_t mapping_from(const struct heap_blocks *mappings, uint64_t address)
{
	return count_while(i, mappings->count,
			   mappings->items[i].address + mappings->items[i].size <= address);
}

static void add_mapping(struct heap_log *log, struct heap_blocks *mappings,
			const struct heap_change *change)
{
	size_t at = mapping_from(mappings, change->address);
	size_t later = array_push(mappings, (struct heap_block){ 0 }) - at;
	memmove(&mappings->items[at + 1], &mappings->items[at], later * sizeof(*mappings->items));
	mappings->items[at] = begin_block(log, change);
}

// Unmapping a part is like realloc(): the mapping is released, and what remains is allocated anew.
// Returns whether the range held a mapping.
static bool unmap(struct heap_log *log, struct heap_blocks *mappings, uint64_t start, uint64_t size,
		  uint64_t stamped_ns)
{
	uint64_t page = getpagesize(), end = start + (size + page - 1) / page * page;
	bool has_found = false;
	for (size_t at;
	     (at = mapping_from(mappings, start)) < mappings->count &&
	     mappings->items[at].address < end && mappings->items[at].stamped_ns <= stamped_ns;
	     has_found = true) {
		struct heap_block old = mappings->items[at];
		memmove(&mappings->items[at], &mappings->items[at + 1],
			(--mappings->count - at) * sizeof(old));
		end_block(log, &old, HEAP_RELEASED);
		uint64_t parts[2][2] = { { old.address, start }, { end, old.address + old.size } };
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			if (parts[i][0] < parts[i][1])
				add_mapping(log, mappings,
					    &(struct heap_change){ old.stamped_ns, parts[i][0],
								   parts[i][1] - parts[i][0],
								   old.thread, old.stack });
	}
	return has_found;
}

static void change_mappings(struct heap_log *log, struct heap_blocks *mappings,
			    struct heap_change change)
{
	struct heap_thread *thread = &log->threads.items[change.thread];
	bool is_wanted = !(change.address & TRACE_REMAPPED) || thread->unmapped_known;
	change.address &= ~(TRACE_MAPPING | TRACE_REMAPPED);
	// A new mapping also ends any whose unmapping was not seen, or has not arrived yet.
	thread->unmapped_known = unmap(log, mappings, change.address, change.size, change.time_ns);
	if (change.event == HEAP_ALLOCATED && is_wanted && change.size)
		add_mapping(log, mappings, &change);
}

static void change_block(struct heap_log *log, struct process_heap *heap,
			 const struct heap_change *change)
{
	struct heap_thread *thread = &log->threads.items[change->thread];
	uint32_t newest = thread->newest;
	thread->newest = 0;
	uint32_t *cell = block_table_cell(&heap->block_at, change->address), known = *cell;
	struct heap_block *block = known ? &heap->blocks.items[known - 1] : NULL;
	// A release may arrive only after another thread has got the same address. That allocation
	// has then ended the old block already, and the release is ignored because it is older than
	// the new block.
	if (block && (change->event == HEAP_ALLOCATED || change->time_ns >= block->stamped_ns)) {
		bool is_temporary = change->event == HEAP_RELEASED && known == newest &&
				    block->thread == change->thread;
		end_block(log, block, is_temporary ? HEAP_TEMPORARY : HEAP_RELEASED);
		block->is_live = false;
		array_push(&heap->unused, known - 1);
		*cell = 0;
	}
	if (change->event == HEAP_RELEASED)
		return;
	if (!heap->unused.count) {
		array_push(&heap->unused, heap->blocks.count);
		array_push(&heap->blocks, (struct heap_block){ 0 });
		log->entry_count++;
	}
	uint32_t index = heap->unused.items[--heap->unused.count];
	heap->blocks.items[index] = begin_block(log, change);
	thread->newest = *cell = index + 1;
}

static struct process_heap *heap_of(struct heap_log *log, const struct heap_change *change)
{
	return &log->heaps.items[log->stacks.rec->threads.items[change->thread].process];
}

// Finding a block misses the cache up to three times. Here the misses of many changes overlap.
// They most likely belong to the same process.
static inline __attribute__((always_inline)) void prefetch_blocks(const struct process_heap *heap,
								  const struct heap_change *changes)
{
	const uint32_t *cells[PREFETCHED_CHANGES];
	for (size_t i = 0; i < PREFETCHED_CHANGES; i++)
		block_table_prefetch(&heap->block_at, changes[i].address);
	for (size_t i = 0; i < PREFETCHED_CHANGES; i++)
		__builtin_prefetch(cells[i] =
					   block_table_peek(&heap->block_at, changes[i].address));
	for (size_t i = 0; i < PREFETCHED_CHANGES; i++) {
		// Without a branch, since a prefetch takes any address.
		uintptr_t end =
			(uintptr_t)heap->blocks.items + *cells[i] * sizeof(struct heap_block);
		__builtin_prefetch((const void *)(end - sizeof(struct heap_block)));
		__builtin_prefetch((const void *)(end - 1));
	}
}

static void apply(struct heap_log *log, const struct heap_change *change)
{
	struct process_heap *heap = heap_of(log, change);
	advance(log, change->time_ns - MIN(change->lag_ns, change->time_ns));
	if (change->event == HEAP_LEFT)
		end_heap(log, heap);
	else if (change->address & TRACE_MAPPING)
		change_mappings(log, &heap->mappings, *change);
	else
		change_block(log, heap, change);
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
	array_extend(&log->heaps, log->stacks.rec->processes.count);
	array_extend(&log->threads, log->stacks.rec->threads.count);
	size_t sorted = 1;
	while (sorted < count && changes[sorted - 1].time_ns <= changes[sorted].time_ns)
		sorted++;
	if (sorted < count)
		array_sort(&log->waiting, by_time);
	size_t done = 0;
	for (; done < count && changes[done].time_ns < time_ns; done++) {
		if (done % PREFETCHED_CHANGES == 0 && count - done >= PREFETCHED_CHANGES)
			prefetch_blocks(heap_of(log, &changes[done]), &changes[done]);
		apply(log, &changes[done]);
	}
	drop_unused_slots(log);
	log->waiting.count = 0;
	for (; done < count; done++)
		heap_log_add(log, changes[done]);
}

void heap_log_note_resident_size(struct heap_log *log, pid_t pid)
{
	static const char field[] = "\nVmHWM:";
	AUTO_FREE char *path = string_format("/proc/%d/status", pid);
	AUTO_BUFFER struct buffer status = { 0 };
	const char *line =
		buffer_read_file(&status, path) ? NULL : strstr(buffer_text(&status), field);
	uint64_t bytes = line ? strtoull(line + strlen(field), NULL, 10) * 1024 : 0;
	log->peak_resident_bytes = MAX(log->peak_resident_bytes, bytes);
}

void heap_log_finish(struct heap_log *log, const struct child *child)
{
	heap_log_write_until(log, UINT64_MAX);
	// The kernel's figure also covers processes that did not call exit(), but it starts from
	// the size of sear's own fork.
	uint64_t resident_bytes = (uint64_t)child->usage.ru_maxrss * 1024;
	if (resident_bytes > child->memory_before_exec)
		log->peak_resident_bytes = MAX(log->peak_resident_bytes, resident_bytes);
}

void heap_log_describe(const struct heap_log *log)
{
	struct recording *rec = log->stacks.rec;
	recording_set_number(rec, FACT_ALLOCATIONS, log->allocations);
	recording_set_number(rec, FACT_HEAP_PEAK_BYTES, log->peak_bytes);
	if (log->peak_resident_bytes)
		recording_set_number(rec, FACT_PEAK_RESIDENT_BYTES, log->peak_resident_bytes);
	if (log->coarse_from_ns) {
		recording_set_number(rec, FACT_HEAP_COARSE_FROM_NS, log->coarse_from_ns);
		recording_set_number(rec, FACT_HEAP_TIME_STEP_NS, HEAP_TIME_STEP_NS);
	}
}

void heap_log_release(struct heap_log *log)
{
	array_for_each (heap, &log->heaps)
		release_heap(heap);
	free(log->heaps.items);
	free(log->threads.items);
	free(log->waiting.items);
	stack_builder_release(&log->stacks);
}
