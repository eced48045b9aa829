#include "collect/trace/translated_heap.h"

#include "base/futex.h"
#include "collect/trace/allocators.h"
#include "collect/trace/heap_roots.h"
#include "elf/symtab.h"
#include "wire/counts.h"

struct translated_heap_thread {
	ARRAY(uint32_t) stack; // of its last allocation: the stack at each depth, from the root
};

struct translated_heap_process {
	uint64_t last_ns, lag_ns; // of its last event
	bool is_forked;
};

static struct recording *recording_of(const struct translated_heap *heap)
{
	return heap->log.stacks.rec;
}

static void note_unseen(struct recording *rec, const char *note)
{
	recording_add_note(rec, "%s", note);
	if (!recording_fact(rec, FACT_UNSEEN_HEAP))
		recording_add_fact(rec, FACT_UNSEEN_HEAP, note);
}

void translated_heap_list_entries(void *context, uint32_t module)
{
	struct translated_heap *heap = context;
	struct wire_heap_tracing *tracing = &heap->modules->header->heap;
	const struct binary *binary = translated_module(heap->modules, module)->binary;
	if (!binary)
		return;
	// It has no unwind data, so the translator does not see where its functions start.
	if (binary_find_export(binary, "_dlstart", &(GElf_Sym){ 0 })) {
		note_unseen(
			recording_of(heap),
			"sear does not see the allocator of musl's shared library. Link with -static.");
		return;
	}
	AUTO(allocator_release) struct allocator allocator;
	allocator_find(binary, true, &allocator);
	AUTO_FREE char *note = allocator_explain(&allocator, binary->path, allocator.unknown);
	if (note)
		note_unseen(recording_of(heap), note);
	array_for_each (entry, &allocator.entries) {
		unsigned role = entry->signature.role;
		if (role >= ROLE_MMAP && role <= ROLE_MREMAP && !heap->options->traces_mappings)
			continue;
		uint32_t count = tracing->entry_count;
		if (count >= WIRE_MAX_HEAP_ENTRIES) {
			note_unseen(
				recording_of(heap),
				"The run has loaded too many allocators, and the later ones are not seen.");
			return;
		}
		const uint8_t *code = binary_code_at(binary, entry->address).at;
		if (!code)
			continue;
		tracing->entries[count] = (struct wire_heap_entry){
			place_in(module, code - (const uint8_t *)binary->image), entry->signature
		};
		tracing->entry_count = count + 1;
	}
}

static uint32_t add_stack(struct translated_heap *heap, const struct translated_thread *thread,
			  const struct wire_heap_event *event, const uint64_t *blocks)
{
	struct translated_heap_thread *known = &heap->by_row.items[thread->row];
	known->stack.count = MIN(known->stack.count, (size_t)event->kept);
	uint32_t stack = known->stack.count   ? known->stack.items[known->stack.count - 1]
			 : event->is_too_deep ? STACK_CUT_TOO_DEEP
					      : STACK_COMPLETE;
	for (size_t i = 0; i < event->word_count; i++) {
		struct code_block block = code_image_block(thread->image, blocks[i]);
		stack = stack_builder_child(
			&heap->log.stacks, stack,
			translated_location(heap->modules, code_block_last(&block)));
		array_push(&known->stack, stack);
	}
	return stack;
}

static bool has_sibling(const struct translated_heap *heap, const struct translated_thread *thread,
			bool must_run)
{
	array_for_each (other, &heap->threads->by_slot)
		if (*other && *other != thread && (*other)->process == thread->process &&
		    (*other)->wire->pid && !(must_run && (*other)->wire->end_ns))
			return true;
	return false;
}

// Adds the data of the file whose code at `place` lies at `address`, and the most bytes that its
// thread-local data can take. False if the file cannot be read.
static bool add_globals(const struct translated_heap *heap, struct reachability *search,
			const struct process_heap *blocks, code_place place, uint64_t address,
			uint64_t *tls_size)
{
	const struct code_file *file = translated_module(heap->modules, place_module(place));
	if (!file->binary)
		return strstr(file->path, "vdso");
	heap_roots_add_static_tls(search, recording_of(heap), file, blocks);
	array_for_each (code, &file->binary->segments) {
		uint64_t slack = code->p_offset % getpagesize();
		if (code->p_type != PT_LOAD || !(code->p_flags & PF_X) ||
		    place_offset(place) + slack - code->p_offset >= code->p_filesz + slack)
			continue;
		uint64_t bias = address - (place_offset(place) - code->p_offset + code->p_vaddr);
		array_for_each (segment, &file->binary->segments) {
			heap_roots_add_segment(search, file->binary, segment, bias);
			if (segment->p_type == PT_TLS)
				*tls_size += segment->p_memsz + segment->p_align;
		}
		break;
	}
	return true;
}

// The registers of other threads are out of reach here, so only a lone thread's process is
// searched. `words` are those of a WIRE_HEAP_EXIT.
static void find_lost_blocks(struct translated_heap *heap, const struct translated_thread *thread,
			     const uint64_t *words, size_t count)
{
	enum { DESCRIPTOR_SIZE = 2304 }; // glibc's, which is the largest
	struct exit_roots roots;
	uint32_t process = thread->process->row;
	if (thread->wire->has_foreign_pid || count < sizeof(roots) / sizeof(*words))
		return;
	heap_log_note_resident_size(&heap->log, thread->wire->pid);
	if (heap->by_process.items[process].is_forked || has_sibling(heap, thread, true) ||
	    process >= heap->log.heaps.count)
		return;
	memcpy(&roots, words, sizeof(roots));
	struct process_heap *blocks = &heap->log.heaps.items[process];
	AUTO(reachability_release) struct reachability search;
	reachability_init(&search, thread->wire->tid, &blocks->blocks);
	uint64_t tls_size = 0;
	for (size_t i = sizeof(roots) / sizeof(*words); i + 1 < count; i += 2)
		if (!add_globals(heap, &search, blocks, words[i], words[i + 1], &tls_size))
			return;
	roots.first_tls_start -= tls_size;
	roots.first_tls_size = tls_size + DESCRIPTOR_SIZE;
	heap_roots_add_exit(&search, &roots);
	AUTO_ARRAY struct keyed_list pointers = { 0 };
	array_push(&pointers, (struct keyed){ roots.sp });
	if (heap_roots_add_stacks(&search, &pointers, false))
		heap_roots_finish(&search, recording_of(heap), blocks);
}

static void take_change(struct translated_heap *heap, const struct translated_thread *thread,
			const struct wire_heap_event *event, const uint64_t *words)
{
	struct heap_change change = { tick_clock_ns(heap->clock, event->ticks), event->address,
				      event->size, thread->row, .event = HEAP_RELEASED };
	// Rows follow the thread's own clock, as its calls do.
	change.lag_ns =
		heap->options->skips_calls ? 0 : tick_clock_span_ns(heap->clock, event->lag);
	if (event->kind == WIRE_HEAP_ALLOCATE) {
		change.event = HEAP_ALLOCATED;
		change.stack = add_stack(heap, thread, event, words);
	}
	struct translated_heap_process *process = &heap->by_process.items[thread->process->row];
	process->last_ns = MAX(process->last_ns, change.time_ns);
	process->lag_ns = change.lag_ns;
	heap_log_add(&heap->log, change);
}

// With `exit_ns`, all rings have been read since then, and a process that exited before is
// searched. Otherwise its thread goes on waiting.
static void read_ring(struct translated_heap *heap, struct translated_thread *thread,
		      uint64_t exit_ns)
{
	enum { HEAD_WORDS = sizeof(struct wire_heap_event) / sizeof(uint64_t) };
	if (!thread || !thread->wire->pid)
		return;
	struct wire_heap_ring *ring = &wire_slot_of(thread->wire)->trace.heap;
	if (!thread->row)
		translated_thread_row(heap->threads, thread);
	array_extend(&heap->by_row, (size_t)thread->row + 1);
	array_extend(&heap->by_process, (size_t)thread->process->row + 1);
	heap->by_process.items[thread->process->row].is_forked |=
		thread->wire->origin == WIRE_NEW_PROCESS && thread->wire->maker;
	uint64_t tail = ring->tail;
	for (uint64_t head = MIN(ring->head, tail + WIRE_HEAP_RING_WORDS); tail < head;) {
		uint64_t words[HEAD_WORDS + WIRE_MAX_HEAP_FRAMES];
		struct wire_heap_event event;
		for (size_t i = 0; i < HEAD_WORDS; i++)
			words[i] = ring->words[(tail + i) % WIRE_HEAP_RING_WORDS];
		memcpy(&event, words, sizeof(event));
		event.word_count = MIN(event.word_count, WIRE_MAX_HEAP_FRAMES);
		for (size_t i = 0; i < event.word_count; i++)
			words[i] = ring->words[(tail + HEAD_WORDS + i) % WIRE_HEAP_RING_WORDS];
		if (event.kind != WIRE_HEAP_EXIT) {
			take_change(heap, thread, &event, words);
		} else if (tick_clock_ns(heap->clock, event.ticks) < exit_ns) {
			find_lost_blocks(heap, thread, words, event.word_count);
		} else {
			break;
		}
		tail += HEAD_WORDS + event.word_count;
	}
	ring->tail = tail;
	if (atomic_exchange(&ring->waiting, false))
		futex_wake_all(&ring->waiting);
}

void translated_heap_read(struct translated_heap *heap)
{
	uint64_t now_ns = tick_clock_now_ns(heap->clock);
	// A thread that sear has not heard of yet may have allocated what another releases.
	translated_threads_take_news(heap->threads, 0);
	array_for_each (thread, &heap->threads->by_slot)
		read_ring(heap, *thread, 0);
	heap_log_write_until(&heap->log, now_ns);
	array_for_each (thread, &heap->threads->by_slot)
		read_ring(heap, *thread, now_ns);
}

void translated_heap_end_thread(struct translated_heap *heap, struct translated_thread *thread,
				uint64_t end_ns)
{
	if (!thread->wire->pid)
		return;
	read_ring(heap, thread, 0);
	free(take(&heap->by_row.items[thread->row].stack.items));
	heap->by_row.items[thread->row] = (struct translated_heap_thread){ 0 };
	// A process that runs on may yet release its blocks, so they do not count as leaked.
	if (!thread->has_ended || thread->process->survives || has_sibling(heap, thread, false))
		return;
	const struct translated_heap_process *process =
		&heap->by_process.items[thread->process->row];
	heap_log_add(&heap->log,
		     (struct heap_change){ MAX(end_ns, process->last_ns), .thread = thread->row,
					   .event = HEAP_LEFT, .lag_ns = process->lag_ns });
}

void translated_heap_finish(struct translated_heap *heap, const struct child *child)
{
	heap_log_finish(&heap->log, child);
	const struct wire_heap_tracing *tracing = &heap->modules->header->heap;
	for (size_t i = 0; i < MIN(tracing->entry_count, WIRE_MAX_HEAP_ENTRIES); i++)
		if (tracing->entries[i].signature.role == ROLE_BLOCKS)
			return;
	note_unseen(recording_of(heap),
		    "The program has no symbol of an allocator that sear knows. If it is stripped, "
		    "trace a build that is not. A heap that a language manages itself, as Go does, "
		    "cannot be traced.");
}

void translated_heap_release(struct translated_heap *heap)
{
	array_for_each (thread, &heap->by_row)
		free(thread->stack.items);
	free(heap->by_row.items);
	free(heap->by_process.items);
	heap_log_release(&heap->log);
}
