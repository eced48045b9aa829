#include "ring.h"

#include <sys/prctl.h>

#include "libc.h"
#include "own_stack.h"

enum {
	MARGIN = 64 << 10,
	DOORBELL_INTERVAL = TRACE_RING_SIZE / 8,
	MEASURE_ROUNDS = 8,
	POPULATE_FOR_WRITING = 23, // advice that older headers lack
};

_Static_assert(offsetof(struct cursor, head) == CURSOR_HEAD &&
		       offsetof(struct cursor, limit) == CURSOR_LIMIT &&
		       offsetof(struct cursor, ring) == CURSOR_RING &&
		       offsetof(struct cursor, mask) == CURSOR_MASK &&
		       offsetof(struct cursor, lap_factor) == CURSOR_LAP_FACTOR,
	       "the sleds know these");

// The kernel zeroes this in a child, however it was forked.
struct process {
	uint32_t number;
	int32_t pid;
	struct cursor cursors[TRACE_MAX_THREADS];
};

static struct process *process;
static uint32_t latest_number; // in a child, at first the parent's

__thread struct cursor *thread_cursor;
static __thread enum { THREAD_USUAL, THREAD_LEFT_OUT, THREAD_WITHOUT_RING } thread_state;
static __thread uint64_t fork_token;
static __thread uint64_t signal_stack[2];

uint32_t ring_process(void)
{
	if (process->number)
		return process->number;
	struct trace_mailbox *mailbox = mailbox_claim(TRACE_ASK_PROCESS, latest_number);
	if (!mailbox)
		return 0;
	system_call(SYS_prctl, PR_GET_NAME, mailbox->text);
	process->pid = system_call(SYS_getpid);
	uint64_t answer[2];
	if (!mailbox_ask(mailbox, answer) || !answer[0])
		return 0;
	return process->number = latest_number = answer[0];
}

void ring_ask_with(enum trace_request_kind request, uint64_t address, const void *bytes,
		   size_t size, uint64_t answer[2])
{
	answer[0] = answer[1] = 0;
	if (!channel_is_open())
		return;
	// TRACE_ASK_CALLER is sent often, and changes no state that a signal handler could see, so
	// the quick and less exact blocking is enough.
	uint64_t mask = request == TRACE_ASK_CALLER ? signals_block_quickly() : signals_block();
	struct trace_mailbox *mailbox = mailbox_claim(request, ring_process());
	if (mailbox) {
		mailbox->address = address;
		if (!size)
			system_call(SYS_prctl, PR_GET_NAME, mailbox->text);
		for (size_t i = 0; i < size; i++)
			mailbox->text[i] = ((const char *)bytes)[i];
		mailbox_ask(mailbox, answer);
	}
	signals_set_mask(mask);
}

uint64_t ring_ask(enum trace_request_kind request, uint64_t address)
{
	uint64_t answer[2];
	ring_ask_with(request, address, NULL, 0, answer);
	return answer[0];
}

// A flight recorder goes on taking the last one for a signal stack, since it folds events late.
static void announce_signal_stack(void)
{
	if (signal_stack[1]) {
		thread_cursor->flight.signal_start = signal_stack[0] >> TRACE_SP_SHIFT;
		thread_cursor->flight.signal_size = signal_stack[1] >> TRACE_SP_SHIFT;
	}
	ring_add_with_data(TRACE_STACK, TRACE_SIGNAL_STACK, trace_ticks(), signal_stack, 2);
}

static void find_ring(void)
{
	long pid = system_call(SYS_getpid);
	if (!ring_process()) {
		thread_state = THREAD_WITHOUT_RING;
		return;
	}
	// After vfork, all that this thread stores belongs to its parent.
	if (pid != process->pid)
		return;
	bool is_main = system_call(SYS_gettid) == pid;
	if (control->main_thread_only && !is_main) {
		thread_state = THREAD_LEFT_OUT;
		return;
	}
	uint64_t slot = ring_ask(TRACE_ASK_THREAD, fork_token);
	char *ring = --slot < TRACE_MAX_THREADS ? channel_map_ring(slot) : NULL;
	if (!ring) {
		thread_state = THREAD_WITHOUT_RING;
		return;
	}
	// Page faults would add to the times of the first calls. Other threads may be many and
	// brief.
	if (is_main && !fork_token && (control->sled_cost || control->hook_cost))
		system_call(SYS_madvise, ring, geometry.ring_size, POPULATE_FOR_WRITING);
	struct cursor *cursor = thread_cursor = &process->cursors[slot];
	cursor->head = cursor->limit = geometry.ring_size;
	cursor->mask = geometry.ring_size - 1;
	cursor->lap_factor = (1U << LAP_SHIFT) / geometry.ring_size;
	cursor->ring = ring;
	cursor->slot = &control->slots[slot];
	cursor->thread = cursor->slot->thread;
	cursor->has_dropped = false;
	uint64_t own_stack[2];
	enum trace_stack_kind kind = own_stack_find(own_stack);
	cursor->flight =
		(struct flight_ring){ ring, geometry.ring_size, own_stack[0] >> TRACE_SP_SHIFT,
				      own_stack[1] >> TRACE_SP_SHIFT };
	flight_inherit(cursor);
	ring_add_with_data(TRACE_STACK, kind, trace_ticks(), own_stack, 2);
	if (signal_stack[1])
		announce_signal_stack();
}

static bool has_ring(void)
{
	return thread_cursor && thread_cursor->ring;
}

static bool has_flight_recorder(void)
{
	return geometry.slot_size > geometry.ring_size;
}

// Whether sear has taken the thread for ended, and freed its slot.
static bool was_given_up(const struct cursor *cursor)
{
	return LOAD(&cursor->slot->thread) != cursor->thread;
}

static uint64_t end_of_room(const struct cursor *cursor)
{
	return __atomic_load_n(&cursor->slot->tail, __ATOMIC_SEQ_CST) + TRACE_RING_SIZE - MARGIN;
}

static bool wait_for_room(struct cursor *cursor)
{
	uint64_t start = trace_ticks();
	bool open = true;
	while (open) {
		__atomic_store_n(&cursor->slot->waiting, 1, __ATOMIC_SEQ_CST);
		if (cursor->head < end_of_room(cursor))
			break;
		channel_ring_doorbell(TRACE_WORK_EVENTS);
		open = channel_wait(&cursor->slot->waiting, 1) && !was_given_up(cursor);
	}
	ADD(&control->waited_ticks, trace_ticks() - start);
	return open;
}

bool ring_make_room(void)
{
	if (thread_state == THREAD_LEFT_OUT || !channel_is_open() ||
	    flight_has_stopped(&control->flight))
		return false;
	if (!has_ring() && thread_state == THREAD_USUAL) {
		uint64_t mask = signals_block();
		if (!has_ring())
			find_ring();
		signals_set_mask(mask);
	}
	if (!has_ring() || was_given_up(thread_cursor)) {
		if (thread_state != THREAD_LEFT_OUT)
			ADD(&control->events_without_ring, 1);
		return false;
	}
	struct cursor *cursor = thread_cursor;
	if (has_flight_recorder()) {
		flight_make_room(cursor);
		return true;
	}
	STORE(&cursor->slot->head, cursor->head);
	if (cursor->head >= end_of_room(cursor) && control->drops_events) {
		cursor->has_dropped = true;
		ADD(&control->dropped_events, 1);
		return false;
	}
	if (cursor->head >= end_of_room(cursor) && !wait_for_room(cursor))
		return false;
	if (cursor->has_dropped) {
		cursor->has_dropped = false;
		ring_fill(cursor, ring_claim(cursor, 1), trace_code(TRACE_GAP, 0), 0,
			  trace_ticks());
	}
	uint64_t end = end_of_room(cursor);
	uint64_t next_call = cursor->head + DOORBELL_INTERVAL;
	cursor->limit = next_call < end ? next_call : end;
	if (cursor->head > TRACE_RING_SIZE)
		channel_ring_doorbell(TRACE_WORK_EVENTS);
	return true;
}

void ring_add_from_sled(uint32_t code, uintptr_t sp)
{
	ring_add(code, sp);
}

void ring_add_with_data(enum trace_kind kind, uint32_t sp, uint64_t ticks, const uint64_t *data,
			size_t count)
{
	struct cursor *cursor = ring_cursor();
	if (!cursor)
		return;
	uint64_t position = ring_claim(cursor, count + 1);
	for (size_t i = 0; i < count; i++)
		ring_fill(cursor, position + (i + 1) * sizeof(struct trace_event),
			  trace_code(TRACE_DATA, 0), 0, data[i]);
	ring_fill(cursor, position, trace_code(kind, count), sp, ticks);
}

void ring_note_signal_stack(uintptr_t start, size_t size)
{
	signal_stack[0] = start;
	signal_stack[1] = size;
	if (has_ring())
		announce_signal_stack();
}

uint64_t ring_measure(void (*call)(void *), void *argument)
{
	static struct trace_event events[2 * TRACE_COST_CALLS];
	struct cursor *real = thread_cursor;
	struct cursor scratch = { .limit = UINT64_MAX,
				  .ring = (char *)events,
				  .mask = sizeof(events) - 1 };
	thread_cursor = &scratch;
	uint64_t best = UINT64_MAX;
	for (int round = 0; round < MEASURE_ROUNDS; round++) {
		scratch.head = 0;
		uint64_t start = trace_ordered_ticks();
		for (int i = 0; i < TRACE_COST_CALLS; i++)
			call(argument);
		uint64_t ticks = trace_ordered_ticks() - start;
		best = ticks < best ? ticks : best;
	}
	thread_cursor = real;
	return best;
}

// The token lets the child inherit this thread's shadow stack.
static void before_fork(void)
{
	static uint32_t forks;
	if (!has_ring())
		return;
	fork_token = (uint64_t)process->number << 32 | ADD(&forks, 1);
	if (has_flight_recorder())
		flight_before_fork(thread_cursor);
	else
		ring_add_with_data(TRACE_FORK, 0, trace_ticks(), &fork_token, 1);
}

static void after_fork_in_parent(void)
{
	// A child that forks before its first event has yet to inherit its own callers.
	if (!has_ring())
		return;
	fork_token = 0;
	flight_after_fork();
}

// Emulators and kernels before 4.14 do not zero the child's memory.
static void after_fork_in_child(void)
{
	process->number = 0;
	thread_cursor = NULL;
	thread_state = THREAD_USUAL;
}

bool ring_start(void)
{
	process = system_allocate(sizeof(*process));
	if (!process)
		return false;
	system_call(SYS_madvise, process, sizeof(*process), MADV_WIPEONFORK);
	// pthread_atfork() is no part of the shared C library. It calls this, with a last argument
	// that says with which library the handlers go away.
	int (*at_fork)(void (*)(void), void (*)(void), void (*)(void), void *) =
		libc_find("__register_atfork");
	if (at_fork)
		at_fork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
	return ring_process();
}

void ring_leave(void)
{
	ring_ask(TRACE_ASK_LEAVE, 0);
	channel_leave();
	for (size_t slot = 0; process && slot < TRACE_MAX_THREADS; slot++)
		if (process->cursors[slot].ring)
			STORE(&process->cursors[slot].limit, 0);
}
