#include "collect/sample/perf/deep_stacks.h"

#include "base/clock.h"
#include "process/proc.h"

// How much of its thread's CPU time may lie between a missed sample and the one that it counts for.
// A large copy is followed by a rest, and is more often too slow to count, so the time grows with
// the size.
#define NEAR_NS (16 * NS_PER_MS)
#define NEAR_NS_PER_BYTE 32

enum {
	LEAST_NEAR_SAMPLES = 8,
	// Most threads are seldom in the kernel, so its samples lie further apart.
	KERNEL_NEAR_FACTOR = 4,
	MAX_MISSED = 1024,
	PAGE = 4096,
	// A thread with several stacks is no longer copied once this many in a row fit the window.
	SHALLOW_SAMPLES = 400,
};

// A sample that its window does not complete, or whose interpreter needs a probe.
struct deep_sample {
	struct sample sample;
	uint64_t number; // among its thread's samples
	struct message *message;
	struct walk walk; // as far as the window goes
	bool used_probe;
};

// The samples of one thread in one mode. None counts for one of the other mode, as that would move
// time between the program and the kernel.
struct lane {
	ARRAY(struct deep_sample) missed; // oldest first, and all after `caught`
	struct sample caught;		  // not written yet, as its weight may still grow
	uint64_t caught_number;
	bool caught_used_probe;
};

struct deep_thread {
	struct copy_hint hint;
	uint32_t top_changes, shallow_run;
	uint64_t sample_count, last_deep_ns;
	bool is_listed; // in `unsettled_rows`

	struct deep_sample waiting; // for the copier, if it has a message
	bool is_off_cpu;	    // since that sample

	uint64_t copy_size;
	struct lane lanes[2]; // by whether a sample was taken in the kernel
};

static struct deep_thread *thread_at(struct deep_stacks *deep, uint32_t row)
{
	size_t known = deep->threads.count;
	array_extend(&deep->threads, (size_t)row + 1);
	for (; known < deep->threads.count; known++)
		deep->threads.items[known].hint.guess = FIRST_COPY_GUESS;
	return &deep->threads.items[row];
}

static uint64_t near_samples(const struct deep_stacks *deep, const struct deep_thread *thread)
{
	uint64_t near_ns = NEAR_NS + thread->copy_size * NEAR_NS_PER_BYTE;
	return MAX(near_ns / deep->events->period_ns, (uint64_t)LEAST_NEAR_SAMPLES);
}

static void deep_sample_release(struct deep_sample *sample)
{
	free(sample->message);
	free(sample->walk.frames.items);
	*sample = (struct deep_sample){ 0 };
}

static struct lane *lane_of(struct deep_thread *thread, const struct deep_sample *sample)
{
	return &thread->lanes[sample->message->sample.in_kernel];
}

// `next` is a later caught sample of the same lane, or NULL if none will come in time.
static void settle_missed(struct deep_stacks *deep, struct deep_thread *thread,
			  struct deep_sample *missed, struct deep_sample *next)
{
	struct lane *lane = lane_of(thread, missed);
	uint64_t before = lane->caught.thread ? missed->number - lane->caught_number : UINT64_MAX;
	uint64_t after = next ? next->number - missed->number : UINT64_MAX;
	uint64_t near = near_samples(deep, thread) *
			(missed->message->sample.in_kernel ? KERNEL_NEAR_FACTOR : 1);
	// Ties go each way in turn, so that neither side is favoured.
	bool is_later = next && (after == before ? missed->number % 2 : after < before);
	// A whole stack gives way only to one that has more to tell.
	bool would_gain = missed->walk.end == STACK_CUT_WINDOW ||
			  (is_later ? next->used_probe : lane->caught_used_probe);
	if (would_gain && MIN(before, after) <= near) {
		sample_absorb(is_later ? &next->sample : &lane->caught, &missed->sample);
	} else {
		missed->sample.stack = samples_stack(deep->samples, &missed->walk, missed->message);
		samples_write(deep->samples, &missed->sample);
	}
	deep_sample_release(missed);
}

static void settle_lane(struct deep_stacks *deep, struct deep_thread *thread, struct lane *lane,
			struct deep_sample *next)
{
	array_for_each (missed, &lane->missed)
		settle_missed(deep, thread, missed, next);
	lane->missed.count = 0;
	if (lane->caught.thread)
		samples_write(deep->samples, &lane->caught);
	lane->caught = next ? next->sample : (struct sample){ 0 };
	lane->caught_number = next ? next->number : 0;
	lane->caught_used_probe = next && next->used_probe;
}

static void give_up_waiting(struct deep_stacks *deep, struct deep_thread *thread)
{
	struct deep_sample *waiting = &thread->waiting;
	if (!waiting->message)
		return;
	// Only its kernel frames are still needed.
	waiting->message = must_realloc(
		waiting->message, 1,
		sizeof(struct message) + waiting->message->sample.kernel_depth * sizeof(uint64_t));
	struct lane *lane = lane_of(thread, waiting);
	array_push(&lane->missed, *waiting);
	*waiting = (struct deep_sample){ 0 };
	if (lane->missed.count > MAX_MISSED) {
		settle_missed(deep, thread, lane->missed.items, NULL);
		memmove(lane->missed.items, lane->missed.items + 1,
			--lane->missed.count * sizeof(*lane->missed.items));
	}
}

static void settle_thread(struct deep_stacks *deep, struct deep_thread *thread)
{
	give_up_waiting(deep, thread);
	for (struct lane *lane = thread->lanes; lane < thread->lanes + COUNT_OF(thread->lanes);
	     lane++) {
		settle_lane(deep, thread, lane, NULL);
		free(lane->missed.items);
		*lane = (struct lane){ 0 };
	}
}

// A thread that runs coroutines or signal handlers on stacks of their own has no one top.
static void learn_top(struct deep_thread *thread, const struct walk *walk)
{
	enum { MAX_TOP_CHANGES = 2 };
	struct copy_hint *hint = &thread->hint;
	if (walk->end != STACK_COMPLETE && walk->end != STACK_INFERRED)
		return;
	bool is_same = !hint->top || walk->last_sp - hint->top + PAGE < UINT64_C(2) * PAGE;
	thread->top_changes += !is_same;
	if (thread->top_changes > MAX_TOP_CHANGES)
		hint->top = 0;
	else
		hint->top = is_same ? MAX(hint->top, walk->last_sp) : walk->last_sp;
}

// The walk needed `missing`, which no copy had.
static void learn_from_gap(struct deep_thread *thread, const struct message *outer,
			   uint64_t missing)
{
	struct copy_hint *hint = &thread->hint;
	hint->top = 0;
	for (size_t i = 0; i < COUNT_OF(outer->outer.pieces); i++) {
		const struct stack_piece *piece = &outer->outer.pieces[i];
		if (outer->outer.goes_on[i] && missing - piece->address < MAX_COPY) {
			hint->guess = MIN(MAX(hint->guess, 16 * piece->size), (uint64_t)MAX_COPY);
			return;
		}
	}
	hint->elsewhere = missing - missing % PAGE;
}

static void catch_sample(struct deep_stacks *deep, struct deep_thread *thread,
			 const struct message *outer)
{
	struct samples *samples = deep->samples;
	struct deep_sample *waiting = &thread->waiting;
	samples_walk(samples, waiting->sample.thread, waiting->message, outer);
	if (samples->walk.end == STACK_CUT_WINDOW) {
		learn_from_gap(thread, outer, samples->memory.missing);
		give_up_waiting(deep, thread);
	} else {
		learn_top(thread, &samples->walk);
		const struct stack_piece *own = &outer->outer.pieces[0];
		if (!samples->walk.changed_stacks &&
		    samples->walk.last_sp - own->address <= own->size)
			thread->hint.elsewhere = 0;
		thread->copy_size = outer->size;
		waiting->used_probe = samples->walk_used_probe;
		waiting->sample.stack = samples_stack(samples, &samples->walk, waiting->message);
		settle_lane(deep, thread, lane_of(thread, waiting), waiting);
		deep_sample_release(waiting);
	}
	copiers_set_hint(deep->copiers, outer->tid, thread->hint);
}

static void wait_for_copier(struct deep_stacks *deep, struct deep_thread *thread,
			    const struct message *message, struct sample sample)
{
	struct samples *samples = deep->samples;
	size_t size = sizeof(*message) + message->size;
	thread->waiting =
		(struct deep_sample){ sample, thread->sample_count,
				      memcpy(must_alloc(size), message, size), samples->walk };
	samples->walk = (struct walk){ 0 };
	thread->is_off_cpu = false;
	thread->last_deep_ns = message->time_ns;
	thread->shallow_run = 0;
	if (!thread->is_listed)
		array_push(&deep->unsettled_rows, sample.thread);
	thread->is_listed = true;

	// A gap that is far from the stack pointer lies on another stack, as for a signal handler.
	struct copy_hint *hint = &thread->hint;
	uint64_t missing = samples->memory.missing;
	if (thread->waiting.walk.end == STACK_CUT_WINDOW &&
	    missing - samples->memory.pieces[0].address > MAX_COPY)
		hint->elsewhere = missing - missing % PAGE;
	hint->guess = MAX(hint->guess, (uint64_t)FIRST_COPY_GUESS);
	copiers_start(deep->copiers, message->sample.ring);
}

static void learn_from_shallow(struct deep_thread *thread, const struct walk *walk)
{
	learn_top(thread, walk);
	// What lies above the top of a stack is of no use, and of a shallow one costs the most.
	if (!thread->last_deep_ns || ++thread->shallow_run >= SHALLOW_SAMPLES)
		thread->hint.guess = thread->hint.elsewhere = 0;
}

// The kernel's copy ends at the first page that was never touched. One read from outside maps such
// pages, and later copies are whole.
static void touch_window(const struct deep_stacks *deep, pid_t tid)
{
	const struct samples *samples = deep->samples;
	const struct stack_piece *window = &samples->memory.pieces[0];
	size_t size = deep->events->window;
	if (samples->memory.missing - window->address >= size)
		return;
	AUTO_FREE char *ignored = must_alloc(size);
	process_read(tid, window->address, ignored, size);
}

void deep_stacks_add_sample(struct deep_stacks *deep, const struct message *message)
{
	struct samples *samples = deep->samples;
	struct sample sample = samples_begin(samples, message);
	struct deep_thread *thread = thread_at(deep, sample.thread);
	give_up_waiting(deep, thread);
	thread->sample_count += sample.weight;
	samples_walk(samples, sample.thread, message, NULL);
	bool is_deep = samples->walk.end == STACK_CUT_WINDOW;
	const struct interpreted_process *interpreted =
		interpreters_find(&samples->interpreters, samples->tasks, sample.thread);
	if (interpreted && deep->copiers)
		copiers_set_probe(deep->copiers, interpreted);
	if ((is_deep || (interpreted && message->sample.has_registers)) && deep->copiers) {
		learn_top(thread, &samples->walk);
		wait_for_copier(deep, thread, message, sample);
	} else {
		if (is_deep)
			touch_window(deep, message->tid);
		learn_from_shallow(thread, &samples->walk);
		sample.stack = samples_stack(samples, &samples->walk, message);
		samples_write(samples, &sample);
	}
	if (deep->copiers)
		copiers_set_hint(deep->copiers, message->tid, thread->hint);
}

// A thread that blocks has run on to a system call, unless it was in one already.
static bool left_cpu_at_once(const struct deep_thread *thread, const struct message *change)
{
	const struct message *sample = thread->waiting.message;
	return change->time_ns - sample->time_ns <= HANDOVER_NS &&
	       (change->kind == MESSAGE_PREEMPTED || sample->sample.in_kernel);
}

void deep_stacks_follow(struct deep_stacks *deep, const struct message *message)
{
	// The record that a thread came back may be among the lost ones.
	if (message->kind == MESSAGE_LOST_SAMPLES)
		array_for_each (row, &deep->unsettled_rows)
			give_up_waiting(deep, thread_at(deep, *row));
	uint32_t row = map_get(&deep->samples->tasks->thread_by_tid, message->tid);
	struct deep_thread *thread = thread_at(deep, row);
	if (message->kind == MESSAGE_EXIT || message->kind == MESSAGE_EXEC) {
		settle_thread(deep, thread);
		if (deep->copiers)
			copiers_set_hint(deep->copiers, message->tid,
					 (struct copy_hint){ .guess = FIRST_COPY_GUESS });
	} else if (!thread->waiting.message) {
		return;
	} else if (message->kind == MESSAGE_OUTER_STACK) {
		if (thread->is_off_cpu &&
		    message->outer.sample_ns == thread->waiting.message->time_ns)
			catch_sample(deep, thread, message);
	} else if ((message->kind == MESSAGE_PREEMPTED || message->kind == MESSAGE_BLOCKED) &&
		   left_cpu_at_once(thread, message)) {
		thread->is_off_cpu = true;
	} else {
		give_up_waiting(deep, thread);
	}
}

void deep_stacks_settle(struct deep_stacks *deep, uint64_t time_ns)
{
	size_t kept = 0;
	array_for_each (row, &deep->unsettled_rows) {
		struct deep_thread *thread = thread_at(deep, *row);
		thread->is_listed = thread->last_deep_ns > time_ns;
		if (thread->is_listed)
			deep->unsettled_rows.items[kept++] = *row;
		else
			settle_thread(deep, thread);
	}
	deep->unsettled_rows.count = kept;
}

void deep_stacks_release(struct deep_stacks *deep)
{
	free(deep->threads.items);
	free(deep->unsettled_rows.items);
}
