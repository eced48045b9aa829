#include "collect/sample/depth.h"

#include <errno.h>

#include "base/clock.h"
#include "process/proc.h"

// A stop costs far more than a window, so a thread may have one cut stack in this many samples
// before it is stopped, and is let go after this many in a row that would have fitted.
enum { SAMPLES_PER_CUT = 400, MAX_CREDIT = 2 * SAMPLES_PER_CUT, MAX_REPAIRS = 4 };

// The stop of a thread that is seldom deep is mostly wasted, so it comes up to this much rarer.
enum { MAX_SPARSE_GAP = 4, DEEP_SHARE_SMOOTHING = 32 };

static struct thread_depth *thread_at(struct depth_policy *policy, uint32_t row)
{
	array_extend(&policy->threads, (size_t)row + 1);
	return &policy->threads.items[row];
}

static void note_refusal(struct depth_policy *policy, struct thread_depth *thread, int os_code)
{
	thread->retry_ns = clock_now_ns() + NS_PER_SECOND;
	if (os_code != ESRCH)
		recording_add_note(
			policy->tasks->rec,
			"Deep stacks are cut in threads that sear could not stop (%s). A debugger, "
			"a seccomp filter or kernel.yama.ptrace_scope can forbid that.",
			strerror(os_code));
}

static bool has_leak_checker(struct depth_policy *policy, uint32_t row)
{
	if (!address_space_has_leak_checker(&tasks_process_of(policy->tasks, row)->space))
		return false;
	recording_add_note(
		policy->tasks->rec,
		"Deep stacks are cut in sanitizer builds, because stopping their threads would "
		"break the leak check.");
	return true;
}

static void start_stopping(struct depth_policy *policy, uint32_t row, const struct message *sample)
{
	struct thread_depth *thread = thread_at(policy, row);
	if (policy->mode == STACKS_WINDOW || policy->paused || sample->time_ns < thread->retry_ns)
		return;
	if (has_leak_checker(policy, row)) {
		thread->retry_ns = UINT64_MAX;
		return;
	}
	thread->credit = 0;
	thread->deep_share = 1;
	thread->stops_only = false;
	int os_code = stopper_start(policy->events, policy->inbox, sample->pid, sample->tid,
				    &thread->stopper);
	if (os_code)
		note_refusal(policy, thread, os_code);
	else
		array_push(&policy->stopped_rows, row);
}

static bool is_within_window(const struct depth_policy *policy, const struct stack_memory *memory)
{
	return memory->reach <= policy->events->window - sizeof(uint64_t);
}

// The kernel's copy ends at the first page that was never touched. One read from outside maps such
// pages, and later copies are whole.
static bool repair_window(struct depth_policy *policy, struct thread_depth *thread,
			  const struct message *sample, const struct stack_memory *memory)
{
	uint32_t window = policy->events->window;
	if (!is_within_window(policy, memory))
		return false;
	// Samples that were already on their way say nothing about the last repair.
	if (sample->time_ns < thread->repaired_ns)
		return true;
	thread->repairs += thread->repairs <= MAX_REPAIRS;
	if (thread->repairs > MAX_REPAIRS && policy->mode != STACKS_WINDOW && !thread->retry_ns)
		return false;
	AUTO_FREE char *ignored = must_alloc(window);
	if (process_read(sample->tid, memory->address, ignored, window) <= memory->size)
		return false;
	thread->repaired_ns = clock_now_ns();
	return true;
}

static void steer_stopper(struct thread_depth *thread, bool is_deep)
{
	thread->deep_share += ((float)(is_deep || thread->stops_only) - thread->deep_share) /
			      DEEP_SHARE_SMOOTHING;
	// Aim for stops of which at least every other one is needed.
	float gap = 0.5F / MAX(thread->deep_share, 0.5F / MAX_SPARSE_GAP);
	stopper_set_least_gap(thread->stopper, MAX((uint32_t)gap, 1));
	thread->credit = is_deep ? 0 : thread->credit + 1;
	if (thread->credit >= SAMPLES_PER_CUT) {
		thread->credit = 0;
		stopper_dismiss(thread->stopper);
	}
}

bool depth_observe(struct depth_policy *policy, uint32_t row, const struct message *sample,
		   const struct stack_memory *memory, const struct walk *walk)
{
	struct thread_depth *thread = thread_at(policy, row);
	bool always = policy->mode == STACKS_EXACT;
	if (sample->stopper) {
		stopper_learn(sample->stopper, sample, walk);
		policy->threads_ever_stopped += !thread->was_stopped;
		thread->was_stopped = true;
		return always || thread->stops_only || !is_within_window(policy, memory);
	}
	bool is_deep =
		walk->end == STACK_CUT_WINDOW && !repair_window(policy, thread, sample, memory);
	// No stop can stand in for time in the kernel: it would interrupt the system call.
	if (sample->sample.in_kernel)
		return true;
	if (thread->stopper) {
		bool fits = is_within_window(policy, memory);
		thread->stops_only |= is_deep && fits;
		if (!always)
			steer_stopper(thread, is_deep);
		return (fits && !always && !thread->stops_only) ||
		       !stopper_covers(thread->stopper, sample->time_ns);
	}
	if (always || (is_deep && thread->credit < SAMPLES_PER_CUT))
		start_stopping(policy, row, sample);
	else if (is_deep)
		thread->credit -= SAMPLES_PER_CUT;
	else if (thread->credit < MAX_CREDIT)
		thread->credit++;
	else
		thread->repairs = 0;
	return true;
}

static uint32_t *entry_of(struct depth_policy *policy, const struct stopper *stopper)
{
	uint32_t *row = policy->stopped_rows.items;
	while (thread_at(policy, *row)->stopper != stopper)
		row++;
	return row;
}

uint32_t depth_thread_of(struct depth_policy *policy, const struct stopper *stopper)
{
	return *entry_of(policy, stopper);
}

void depth_stopper_ended(struct depth_policy *policy, struct stopper *stopper)
{
	uint32_t *row = entry_of(policy, stopper);
	struct thread_depth *thread = thread_at(policy, *row);
	*row = policy->stopped_rows.items[--policy->stopped_rows.count];
	struct stopper_outcome outcome = stopper_free(take(&thread->stopper));
	if (outcome.refusal)
		note_refusal(policy, thread, outcome.refusal);
	if (outcome.privileges_lost)
		recording_add_note(
			policy->tasks->rec,
			"A thread that was being stopped ran an unreadable program. If that is "
			"set-uid, it ran without its rights: record again with --stacks window.");
}

void depth_tend(struct depth_policy *policy)
{
	array_for_each (row, &policy->stopped_rows)
		stopper_tend(thread_at(policy, *row)->stopper);
}

void depth_mappings_changed(struct depth_policy *policy, uint32_t changed_thread)
{
	const struct thread *threads = policy->tasks->rec->threads.items;
	array_for_each (row, &policy->stopped_rows)
		if (threads[*row].process == threads[changed_thread].process &&
		    has_leak_checker(policy, *row))
			stopper_dismiss(thread_at(policy, *row)->stopper);
}

void depth_dismiss_all(struct depth_policy *policy)
{
	policy->paused = true;
	array_for_each (row, &policy->stopped_rows)
		stopper_dismiss(thread_at(policy, *row)->stopper);
}

void depth_release(struct depth_policy *policy)
{
	free(policy->threads.items);
	free(policy->stopped_rows.items);
}
