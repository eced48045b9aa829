// The flight recorder of both tracing engines: a ring that overwrites, and that sear reads only
// once it has stopped.
//
// The last events do not name the calls that were open all along. So before a thread overwrites a
// stretch of its ring, it folds that into a short list of the events that still matter. sear
// replays that list and then the ring.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/trace_event.h"

enum {
	FLIGHT_MAX_CALLS = 1000000,
	FLIGHT_MAX_RING_SIZE = 32 << 20,
	FLIGHT_STRETCH_EVENTS = 4096,
	FLIGHT_STRETCH = FLIGHT_STRETCH_EVENTS * sizeof(struct trace_event),
	FLIGHT_MAX_CALLERS = 1 << 16,
	FLIGHT_MAX_OPEN_TRIGGERS = 64,
};

// One for the whole run.
struct flight_control {
	uint64_t ring_size; // 0 if the run has no flight recorder
	uint64_t slower_than_ticks;
	uint64_t stopped_at;	// in ticks, once the trigger has fired or the run is over
	uint64_t trigger_ticks; // how long the call that fired took, plus one
	uint64_t longest_ticks; // of all calls of the trigger, plus one
};

struct flight_callers {
	uint64_t position; // in the ring, up to which it is folded; 0 at first
	uint32_t count;
	uint32_t unchanged; // so many of the first events are the same in the other list
	struct trace_event events[FLIGHT_MAX_CALLERS];
};

// One for each thread. There are two lists, since a thread may be killed while it writes one.
struct flight_log {
	uint32_t current, folds;
	uint32_t open_trigger_count;
	struct trace_event open_triggers[FLIGHT_MAX_OPEN_TRIGGERS];
	uint16_t kept[FLIGHT_STRETCH_EVENTS]; // only during a fold
	struct flight_callers lists[2];
};

struct flight_ring {
	char *events;
	uint64_t size;
	// The thread's own stack, in the units of an event's `sp`. Only there do heights compare.
	uint32_t stack_start, stack_size;
	uint32_t signal_start, signal_size; // a stack for handlers, which may lie inside it
	// The translator's events have no laps, and each ends all calls at its height and below.
	bool is_exact;
};

// A power of two, with room for the calls, and for what is folded ahead of the thread.
static inline uint64_t flight_ring_size(uint64_t calls)
{
	uint64_t size = FLIGHT_STRETCH;
	while (size < 2 * calls * sizeof(struct trace_event) + 4UL * FLIGHT_STRETCH)
		size *= 2;
	return size;
}

static inline bool flight_has_stopped(const struct flight_control *control)
{
	return __atomic_load_n(&control->stopped_at, __ATOMIC_ACQUIRE);
}

// Returns whether this was the first to stop it.
static inline bool flight_stop(struct flight_control *control, uint64_t ticks)
{
	uint64_t running = 0;
	return __atomic_compare_exchange_n(&control->stopped_at, &running, ticks, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// ---- Triggers

static inline void flight_forget_trigger(struct flight_log *log, uint32_t index)
{
	for (log->open_trigger_count--;
	     index < log->open_trigger_count && index + 1 < FLIGHT_MAX_OPEN_TRIGGERS; index++)
		log->open_triggers[index] = log->open_triggers[index + 1];
}

// Returns an index plus one, or 0.
static inline uint32_t flight_find_trigger(const struct flight_log *log, uint32_t sp)
{
	uint32_t count = log->open_trigger_count % (FLIGHT_MAX_OPEN_TRIGGERS + 1);
	while (count && log->open_triggers[count - 1].sp != sp)
		count--;
	return count;
}

static inline void flight_enter_trigger(struct flight_log *log, uint64_t ticks, uint32_t sp)
{
	// An earlier call at this height never returned. In a deep recursion the outermost call is
	// kept, since it takes longest.
	uint32_t earlier = flight_find_trigger(log, sp);
	if (earlier || log->open_trigger_count == FLIGHT_MAX_OPEN_TRIGGERS)
		flight_forget_trigger(log, earlier ? earlier - 1 : 1);
	log->open_triggers[log->open_trigger_count++ % FLIGHT_MAX_OPEN_TRIGGERS] =
		(struct trace_event){ ticks, sp };
}

// Returns whether the trigger fires. A thread's clock may be behind by `lag` ticks.
static inline bool flight_leave_trigger(struct flight_control *control, struct flight_log *log,
					struct trace_event exit, uint64_t lag)
{
	uint32_t found = flight_find_trigger(log, exit.sp);
	// A hook's exit may lie at another height than its entry.
	if (!found && trace_kind_of(exit.code) >= TRACE_HOOK_EXIT)
		found = log->open_trigger_count % (FLIGHT_MAX_OPEN_TRIGGERS + 1);
	// The call began in another thread, or before a fork, so its time is unknown here.
	if (!found)
		return false;
	uint64_t start = log->open_triggers[found - 1].ticks;
	uint64_t ticks = exit.ticks > start ? exit.ticks - start : 0;
	flight_forget_trigger(log, found - 1);
	uint64_t longest = control->longest_ticks;
	while (ticks >= longest &&
	       !__atomic_compare_exchange_n(&control->longest_ticks, &longest, ticks + 1, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		continue;
	if (ticks < control->slower_than_ticks || !flight_stop(control, exit.ticks + lag))
		return false;
	__atomic_store_n(&control->trigger_ticks, ticks + 1, __ATOMIC_RELEASE);
	return true;
}

// ---- Folding

static inline bool flight_is_on_own_stack(const struct flight_ring *ring, struct trace_event event)
{
	enum trace_kind kind = trace_kind_of(event.code);
	return (ring->is_exact ? kind != TRACE_GAP
			       : kind <= TRACE_HOOK_TAIL_EXIT || kind == TRACE_JUMP) &&
	       event.sp - ring->stack_start < ring->stack_size &&
	       event.sp - ring->signal_start >= ring->signal_size;
}

// Whether the later event shows that the earlier one no longer matters. Inlined functions that call
// hooks share a height, and so does the target of a jump.
static inline bool flight_outdates(const struct flight_ring *ring, struct trace_event later,
				   struct trace_event earlier)
{
	if (!flight_is_on_own_stack(ring, later) || !flight_is_on_own_stack(ring, earlier))
		return false;
	if (later.sp != earlier.sp)
		return later.sp - ring->stack_start > earlier.sp - ring->stack_start;
	return ring->is_exact || trace_kind_of(later.code) <= TRACE_TAIL_EXIT ||
	       !trace_is_entry(trace_kind_of(earlier.code));
}

static inline bool flight_ends(struct trace_event exit, struct trace_event entry)
{
	enum trace_kind kind = trace_kind_of(exit.code);
	return kind <= TRACE_HOOK_TAIL_EXIT && !trace_is_entry(kind) &&
	       trace_is_entry(trace_kind_of(entry.code)) &&
	       exit.code >> TRACE_NUMBER_SHIFT == entry.code >> TRACE_NUMBER_SHIFT &&
	       (kind >= TRACE_HOOK_EXIT || exit.sp == entry.sp);
}

static inline void flight_lose_callers(struct flight_callers *list)
{
	list->events[0] = (struct trace_event){ .code = trace_code(TRACE_GAP, 0) };
	list->count = 1;
	list->unchanged = 0;
}

static inline void flight_add_event(struct flight_callers *list, const struct flight_ring *ring,
				    struct trace_event event)
{
	uint32_t count = list->count % (FLIGHT_MAX_CALLERS + 1);
	bool has_ended = false;
	while (count && !has_ended) {
		has_ended = flight_ends(event, list->events[count - 1]);
		if (!has_ended && !flight_outdates(ring, event, list->events[count - 1]))
			break;
		count--;
	}
	list->count = count;
	list->unchanged = list->unchanged < count ? list->unchanged : count;
	if (!has_ended && count == FLIGHT_MAX_CALLERS)
		flight_lose_callers(list);
	else if (!has_ended)
		list->events[list->count++ % FLIGHT_MAX_CALLERS] = event;
}

// Nearly all events of sleds and of the translator are followed by one that is at least as high.
// Going backwards, those are passed over with branches that are easy to predict.
static inline void flight_add_stretch(struct flight_log *log, struct flight_callers *list,
				      const struct flight_ring *ring, uint64_t position,
				      uint32_t count)
{
	const struct trace_event *events = trace_event_at(ring->events, position, ring->size);
	const uint32_t lap = ring->is_exact ? 0 : trace_lap(position, ring->size);
	const uint32_t stack_start = ring->stack_start;
	uint32_t kept = 0, covered = 0; // heights below this do not matter
	for (const struct trace_event *event = events + count; event-- > events;) {
		uint32_t kind_and_lap = (event->code ^ lap) % (1 << TRACE_NUMBER_SHIFT);
		uint32_t height = event->sp - stack_start;
		bool is_plain = kind_and_lap <= trace_code(TRACE_TAIL_EXIT, 0);
		if (__builtin_expect(is_plain && height < covered, true))
			continue;
		// A signal handler may have kept the thread from filling it.
		if (kind_and_lap & TRACE_LAP_MASK)
			continue;
		covered = is_plain && flight_is_on_own_stack(ring, *event) ? height + 1 : 0;
		log->kept[kept++] = event - events;
	}
	while (kept--)
		flight_add_event(list, ring, events[log->kept[kept] % count]);
}

// Makes `list` stand for all events before `end`.
static inline void flight_add_until(struct flight_log *log, struct flight_callers *list,
				    const struct flight_ring *ring, uint64_t end)
{
	uint64_t position = list->position ?: ring->size;
	for (uint64_t size; position < end; position += size) {
		size = FLIGHT_STRETCH - position % FLIGHT_STRETCH;
		size = size < end - position ? size : end - position;
		flight_add_stretch(log, list, ring, position, size / sizeof(struct trace_event));
	}
	list->position = position;
}

static inline void flight_copy_callers(struct flight_callers *to, const struct flight_callers *from,
				       uint32_t first)
{
	to->position = from->position;
	to->count = to->unchanged = from->count % (FLIGHT_MAX_CALLERS + 1);
	for (uint32_t i = first; i < to->count && i < FLIGHT_MAX_CALLERS; i++)
		to->events[i] = from->events[i];
}

// Call it after letting the thread write up to `limit`. It frees the stretch after that one, so a
// signal handler that interrupts it has room, and sear can read a thread that has yet to notice the
// stop.
static inline void flight_fold(struct flight_log *log, const struct flight_ring *ring,
			       uint64_t limit)
{
	enum { LATE_CLAIMS = 4096 };
	uint64_t end = limit + FLIGHT_STRETCH + LATE_CLAIMS - ring->size;
	if (end <= ring->size)
		return;
	uint32_t fold = __atomic_add_fetch(&log->folds, 1, __ATOMIC_SEQ_CST);
	uint32_t next = !log->current;
	struct flight_callers *list = &log->lists[next], *old = &log->lists[!next];
	flight_copy_callers(list, old, __atomic_exchange_n(&old->unchanged, 0, __ATOMIC_SEQ_CST));
	flight_add_until(log, list, ring, end);
	// A handler has used up that room, and has folded into the same list meanwhile.
	uint32_t other_folds = __atomic_load_n(&log->folds, __ATOMIC_SEQ_CST) - fold;
	if (other_folds) {
		flight_lose_callers(list);
		list->position = end + (uint64_t)other_folds * FLIGHT_STRETCH;
	}
	__atomic_store_n(&log->current, next, __ATOMIC_RELEASE);
}
