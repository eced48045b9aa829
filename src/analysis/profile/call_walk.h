// Replays the entries and exits of a trace, keeping each thread's open calls. The code is inline so
// that the visitor can be inlined too: there may be billions of events.
#pragma once

#include "analysis/profile/calls.h"

struct walked_call {
	uint64_t start_ns;
	uint32_t stack;
	bool is_resumed;
};

struct walked_thread {
	ARRAY(struct walked_call) open;
	uint64_t time_ns; // of the step before the one being visited
	bool resumes;
};

// Has one item for each row of the thread table.
struct call_walk {
	struct walked_thread *items;
	size_t count, capacity;
	// The caller sets this if its visitor meets the rules of recording_file_scan_in_parallel().
	bool is_parallel;
};

// The visitor sees the thread as it was before the step.
typedef void walk_visitor(void *context, const struct walked_thread *thread,
			  const struct call_event *event);

#define CALL_WALK_INLINE static inline __attribute__((always_inline))

CALL_WALK_INLINE void call_walk_step(struct walked_thread *thread, uint32_t row, uint64_t time_ns,
				     uint32_t step, walk_visitor *visit, void *context)
{
	size_t depth = thread->open.count;
	time_ns = MAX(time_ns, thread->time_ns);
	if (step >= STACK_END_COUNT) {
		visit(context, thread,
		      &(struct call_event){ time_ns, time_ns, row, step, depth, true,
					    thread->resumes });
		if (__builtin_expect(depth == thread->open.capacity, false)) {
			size_t capacity = depth; // a copy, so that the thread can stay in registers
			thread->open.items = array_grow(thread->open.items, &capacity, depth + 1,
							sizeof(struct walked_call));
			thread->open.capacity = capacity;
		}
		thread->open.items[thread->open.count++] =
			(struct walked_call){ time_ns, step, thread->resumes };
		thread->resumes = false;
	} else if (step == STEP_RESUME) {
		thread->resumes = true;
		return;
	} else if (depth) {
		const struct walked_call *call = &thread->open.items[depth - 1];
		visit(context, thread,
		      &(struct call_event){ time_ns, call->start_ns, row, call->stack, depth - 1,
					    false, call->is_resumed, step });
		thread->open.count--;
	}
	thread->time_ns = time_ns;
}

CALL_WALK_INLINE void call_walk_batch(struct call_walk *walk, const struct event_batch *batch,
				      walk_visitor *visit, void *context)
{
	const uint64_t *times = batch->columns[CALL_TIME];
	const uint64_t *threads = batch->columns[CALL_THREAD];
	const uint64_t *steps = batch->columns[CALL_STEP];
	for (size_t i = 0, count = batch->count; i < count;) {
		uint64_t row = threads[i];
		struct walked_thread thread = walk->items[row];
		for (; i < count && threads[i] == row; i++)
			call_walk_step(&thread, row, times[i], steps[i], visit, context);
		walk->items[row] = thread;
	}
}

// Walks the whole file. `take_batch` must call call_walk_batch(). Calls that an unfinished
// recording leaves open then end at their thread's last step.
struct error *call_walk_run(const struct recording_file *file, struct call_walk *walk,
			    event_visitor *take_batch, walk_visitor *visit, void *context);
