#include "flight.h"

#include "ring.h"

static __thread struct flight_callers *calls_at_fork;

static struct flight_log *log_of(const struct cursor *cursor)
{
	return (struct flight_log *)(cursor->ring + geometry.ring_size);
}

void flight_make_room(struct cursor *cursor)
{
	// A handler that makes many calls in the middle of a fold would cost the thread its
	// callers.
	uint64_t mask = signals_block_quickly();
	uint64_t limit = cursor->head + FLIGHT_STRETCH;
	STORE(&cursor->limit, limit);
	flight_fold(log_of(cursor), &cursor->flight, limit);
	signals_set_mask(mask);
}

// sear notices the stop by itself, within milliseconds.
void flight_pass_trigger(struct cursor *cursor, struct trace_event event)
{
	if (trace_is_entry(trace_kind_of(event.code)))
		flight_enter_trigger(log_of(cursor), event.ticks, event.sp);
	else if (flight_leave_trigger(&control->flight, log_of(cursor), event, 0))
		cursor->limit = 0;
}

void flight_before_fork(struct cursor *cursor)
{
	struct flight_log *log = log_of(cursor);
	if (!channel_is_open() || flight_has_stopped(&control->flight))
		return;
	calls_at_fork = system_allocate(sizeof(*calls_at_fork));
	if (!calls_at_fork)
		return;
	uint64_t mask = signals_block_quickly();
	flight_copy_callers(calls_at_fork, &log->lists[log->current % 2], 0);
	flight_add_until(log, calls_at_fork, &cursor->flight, cursor->head);
	signals_set_mask(mask);
}

void flight_inherit(struct cursor *cursor)
{
	struct flight_callers *first = log_of(cursor)->lists;
	if (!calls_at_fork)
		return;
	flight_copy_callers(first, calls_at_fork, 0);
	first->position = first->unchanged = 0;
	flight_after_fork();
}

void flight_after_fork(void)
{
	if (calls_at_fork)
		system_call(SYS_munmap, calls_at_fork, sizeof(*calls_at_fork));
	calls_at_fork = NULL;
}
