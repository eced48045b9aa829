// For `sear trace --allocs`: watches the entry points of allocators, and writes an event for each
// block with the calls of the shadow stack.
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "translator/base/table.h"
#include "translator/engine/access_log.h"
#include "translator/engine/modules.h"
#include "translator/engine/shadow_stack.h"
#include "translator/tools/event_ring.h"
#include "wire/tracer.h"

enum { WORD = sizeof(uint64_t), MAX_ARGUMENTS = 6 };

struct heap_state {
	// The outermost open call of an allocator, or NULL. Those inside it are not counted again.
	const struct wire_frame *call;
	union allocator_signature signature;
	uint64_t arguments[1 + MAX_ARGUMENTS]; // from 1
	uint64_t ticks;
	struct exit_roots roots; // once the thread has called exit()
	uint32_t site_count;
	uint32_t sites[WIRE_MAX_HEAP_FRAMES]; // of its last allocation, from the outermost
};

static uint32_t state_offset;
static struct table signatures; // by place
static uint32_t entry_count;
// By function, since reading the table needs the lock. 0 until it is called.
static uint32_t *function_signatures;

static bool start(void)
{
	if (!shared->heap.is_on)
		return false;
	state_offset = tool_reserve(sizeof(struct heap_state));
	function_signatures = own_memory(WIRE_MAX_FUNCTIONS * sizeof(uint32_t));
	return true;
}

// Only sear can read names.
static bool is_entry_point(code_place entry)
{
	enum { PATIENCE_SECONDS = 600 };
	if (!place_module(entry))
		return false;
	shared_wait_for_module(place_module(entry), PATIENCE_SECONDS);
	for (; entry_count < MIN(shared->heap.entry_count, WIRE_MAX_HEAP_ENTRIES); entry_count++)
		table_set(&signatures, shared->heap.entries[entry_count].place,
			  shared->heap.entries[entry_count].signature.bits);
	return table_get(&signatures, entry);
}

static union allocator_signature signature_of(uint32_t function)
{
	if (!function_signatures[function]) {
		translator_lock();
		function_signatures[function] = table_get(&signatures, function_entry(function));
		translator_unlock();
	}
	return (union allocator_signature){ .bits = function_signatures[function] };
}

// Returns false if sear has gone.
static bool wait_until_read(struct wire_heap_ring *ring, uint64_t position)
{
	const struct timespec patience = { .tv_nsec = NS_PER_SECOND / 10 };
	while (ring->tail < position) {
		if (wire_is_abandoned(shared))
			return false;
		ring->waiting = true;
		shared_ring_doorbell();
		if (ring->tail < position)
			system_call(SYS_futex, &ring->waiting, FUTEX_WAIT, true, &patience);
	}
	return true;
}

static void write_event(struct thread *thread, struct wire_heap_event event, const uint64_t *words)
{
	enum { HEAD_WORDS = sizeof(event) / WORD, HALF = WIRE_HEAP_RING_WORDS / 2 };
	struct wire_heap_ring *ring = &trace_of(thread)->heap;
	uint64_t head = ring->head, end = head + HEAD_WORDS + event.word_count;
	if (end > WIRE_HEAP_RING_WORDS && !wait_until_read(ring, end - WIRE_HEAP_RING_WORDS))
		return;
	// The lag includes the present pause of the thread's clock.
	const struct wire_call_trace *trace = trace_of(thread);
	event.lag = trace->writer.lag +
		    (trace->paused_at ? event.ticks - MIN(trace->paused_at, event.ticks) : 0);
	union {
		struct wire_heap_event event;
		uint64_t words[HEAD_WORDS];
	} first = { event };
	for (uint64_t i = 0; head + i < end; i++)
		ring->words[(head + i) % WIRE_HEAP_RING_WORDS] =
			i < HEAD_WORDS ? first.words[i] : words[i - HEAD_WORDS];
	atomic_store_explicit(&ring->head, end, memory_order_release);
	if (head / HALF != end / HALF)
		shared_ring_doorbell();
}

static void note_release(struct thread *thread, uint64_t address, uint64_t size, uint64_t ticks)
{
	write_event(thread,
		    (struct wire_heap_event){ WIRE_HEAP_RELEASE, .ticks = ticks, .address = address,
					      .size = size },
		    NULL);
}

// The block in which the function below this frame stands, or 0. Like an unwinder, it does not see
// a function that has left by a tail call.
static uint32_t site_below(struct thread *thread, const struct wire_frame *frame)
{
	uint32_t site = frame_edge(frame)->site;
	if (frame->call & (WIRE_IS_TAIL | WIRE_STARTS_STACK))
		return 0;
	// A signal has no site, so the function that it interrupted stands at its start.
	return site || frame - 1 == first_frame(thread) ? site : frame_edge(frame - 1)->callee;
}

static void note_allocation(struct thread *thread, struct heap_state *state, uint64_t address,
			    uint64_t size)
{
	uint64_t sites[WIRE_MAX_HEAP_FRAMES];
	uint64_t *const end = sites + WIRE_MAX_HEAP_FRAMES, *first = end;
	struct wire_heap_event event = { WIRE_HEAP_ALLOCATE, .address = address, .size = size };
	for (const struct wire_frame *frame = thread->top;
	     frame > first_frame(thread) && !(frame->call & WIRE_STARTS_STACK); frame--) {
		uint32_t site = site_below(thread, frame);
		event.is_too_deep = site && first == sites;
		if (event.is_too_deep)
			break;
		if (site)
			*--first = site;
	}
	uint32_t count = end - first;
	while (!event.is_too_deep && event.kept < MIN(count, state->site_count) &&
	       state->sites[event.kept] == first[event.kept])
		event.kept++;
	for (uint32_t i = event.kept; i < count; i++)
		state->sites[i] = first[i];
	state->site_count = event.is_too_deep ? 0 : count;
	event.word_count = count - event.kept;
	event.ticks = trace_ordered_ticks();
	write_event(thread, event, first + event.kept);
}

// With more mappings of code than an event holds, the process is not searched.
static void note_exit(struct thread *thread, const struct exit_roots *roots)
{
	union {
		struct exit_roots roots;
		uint64_t words[WIRE_MAX_HEAP_FRAMES];
	} data = { *roots };
	size_t count = sizeof(*roots) / WORD;
	translator_lock();
	struct vm_area *area = vm_area_from(0);
	for (; area && count + 2 <= WIRE_MAX_HEAP_FRAMES; area = vm_area_next(area))
		if (area->module && area->protection & PROT_EXEC) {
			data.words[count++] = code_place_of(area, area->start);
			data.words[count++] = area->start;
		}
	translator_unlock();
	if (area)
		return;
	write_event(
		thread,
		(struct wire_heap_event){ WIRE_HEAP_EXIT, count, .ticks = trace_ordered_ticks() },
		data.words);
	wait_until_read(&trace_of(thread)->heap, trace_of(thread)->heap.head);
}

static void pass_exit(struct thread *thread, struct heap_state *state, bool is_last_step)
{
	if (!is_last_step) {
		static const uint8_t preserved[] = PRESERVED_REGISTERS;
		state->roots = (struct exit_roots){ thread->registers[STACK_POINTER],
						    .first_tls_start = arch_thread_pointer() };
		for (size_t i = 0; i < sizeof(preserved); i++)
			state->roots.registers[i] = thread->registers[preserved[i]];
	} else if (state->roots.sp) {
		note_exit(thread, &state->roots);
	}
}

static void enter(struct thread *thread)
{
	static const uint8_t argument_registers[MAX_ARGUMENTS] = ARGUMENT_REGISTERS;
	struct heap_state *state = thread_memory(thread, state_offset);
	const struct edge *edge = frame_edge(thread->top);
	if (state->call || !edge->is_watched || !(thread->top->call & WIRE_IS_CALL))
		return;
	union allocator_signature signature = signature_of(edge->function);
	if (signature.role == ROLE_EXIT || signature.role == ROLE_LAST_EXIT) {
		pass_exit(thread, state, signature.role == ROLE_LAST_EXIT);
		return;
	}
	if (!signature.bits)
		return;
	state->call = thread->top;
	state->signature = signature;
	for (size_t i = 0; i < MAX_ARGUMENTS; i++)
		state->arguments[1 + i] = thread->registers[argument_registers[i]];
	state->ticks = trace_ordered_ticks();
	if (!signature.size && state->arguments[signature.released])
		note_release(thread, state->arguments[signature.released], 0, state->ticks);
}

static void leave_allocator(struct thread *thread, struct heap_state *state, uint64_t block)
{
	union allocator_signature signature = state->signature;
	const uint64_t *arguments = state->arguments;
	uint64_t size =
		arguments[signature.size] * (signature.count ? arguments[signature.count] : 1);
	if (signature.result &&
	    ((int)block != 0 || !program_read(&block, arguments[signature.result], WORD)))
		block = 0;
	if (block && signature.is_string)
		size = strlen((const char *)block) + 1;
	if (arguments[signature.released] && (block || !size))
		note_release(thread, arguments[signature.released], 0, state->ticks);
	if (block)
		note_allocation(thread, state, block, size);
}

// The same rules as in the tracer runtime's mappings.c.
static void leave_mapper(struct thread *thread, struct heap_state *state, uint64_t result)
{
	const uint64_t *arguments = state->arguments;
	unsigned role = state->signature.role, flags = arguments[4];
	if (role == ROLE_MUNMAP ? (int)result != 0 : result == (uint64_t)MAP_FAILED)
		return;
	uint64_t size = arguments[role == ROLE_MREMAP ? 3 : 2];
	if (role != ROLE_MUNMAP && flags & (role == ROLE_MMAP ? MAP_FIXED : MREMAP_FIXED))
		note_release(thread, result | TRACE_MAPPING, size, state->ticks);
	if (role != ROLE_MMAP)
		note_release(thread, arguments[1] | TRACE_MAPPING, arguments[2], state->ticks);
	if (role == ROLE_MREMAP)
		note_allocation(thread, state, result | TRACE_MAPPING | TRACE_REMAPPED, size);
	else if (role == ROLE_MMAP && flags & MAP_ANONYMOUS && (int)arguments[3] != PROT_NONE)
		note_allocation(thread, state, result | TRACE_MAPPING, size);
}

static void leave(struct thread *thread)
{
	struct heap_state *state = thread_memory(thread, state_offset);
	if (state->call != thread->top)
		return;
	state->call = NULL;
	if (thread->last_skipped) // by an exception, so there is no result
		return;
	if (state->signature.role != ROLE_BLOCKS)
		leave_mapper(thread, state, thread->registers[RESULT_REGISTER]);
	else if (state->signature.size)
		leave_allocator(thread, state, thread->registers[RESULT_REGISTER]);
}

const struct tool heap_trace_tool = {
	.start = start,
	.dispatched_entry = enter,
	.dispatched_exit = leave,
	.watches_function = is_entry_point,
};
