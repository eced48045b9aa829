#include "collect/sample/depth.h"

#include <errno.h>

#include "base/clock.h"
#include "process/proc.h"

// A stop costs far more than a window, so a thread may have one cut stack in this many samples
// before it is stopped, and is let go after this many in a row that would have fitted.
enum { SAMPLES_PER_CUT = 400, MAX_CREDIT = 2 * SAMPLES_PER_CUT, MAX_REPAIRS = 4 };

static struct thread_depth *thread_at(struct depth_policy *policy, uint32_t row)
{
	array_extend(&policy->threads, (size_t)row + 1);
	return &policy->threads.items[row];
}

bool depth_is_covered(struct depth_policy *policy, uint32_t thread, const struct message *sample)
{
	struct stopper *stopper = thread_at(policy, thread)->stopper;
	return stopper && !sample->stopper && !sample->sample.in_kernel &&
	       stopper_covers(stopper, sample->time_ns);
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
	if (policy->mode == STACKS_WINDOW || thread->stopper || sample->time_ns < thread->retry_ns)
		return;
	if (has_leak_checker(policy, row)) {
		thread->retry_ns = UINT64_MAX;
		return;
	}
	thread->credit = 0;
	int os_code = stopper_start(policy->events, policy->inbox, sample->pid, sample->tid,
				    &thread->stopper);
	if (os_code)
		note_refusal(policy, thread, os_code);
	else
		array_push(&policy->stopped_rows, row);
}

// The kernel's copy ends at the first page that was never touched. One read from outside maps such
// pages, and later copies are whole.
static bool repair_window(struct depth_policy *policy, struct thread_depth *thread,
			  const struct message *sample, const struct stack_memory *memory)
{
	uint32_t window = policy->events->window;
	// The record's other fields take a little of the largest window.
	enum { OTHER_FIELDS = 2048 };
	if (memory->size + OTHER_FIELDS >= window || memory->missing - memory->address >= window)
		return false;
	bool may_repeat = policy->mode == STACKS_WINDOW || thread->retry_ns;
	if (thread->repairs >= MAX_REPAIRS && !may_repeat)
		return false;
	thread->repairs += thread->repairs < MAX_REPAIRS;
	AUTO_FREE char *ignored = must_alloc(window);
	return process_read(sample->tid, memory->address, ignored, window) > memory->size;
}

static void observe_stop(struct depth_policy *policy, struct thread_depth *thread,
			 const struct message *sample, const struct walk *walk)
{
	stopper_learn(sample->stopper, sample, walk);
	policy->threads_ever_stopped += !thread->was_stopped;
	thread->was_stopped = true;
	uint64_t sp = sample->sample.registers.value[policy->events->arch->dwarf_sp];
	// The margin keeps a thread that hovers at the edge from going back and forth.
	bool fits = !walk->changed_stacks && walk->end != STACK_CUT_WINDOW &&
		    walk->last_sp - sp < policy->events->window / 16 * 15;
	thread->credit = fits ? thread->credit + sample->sample.weight : 0;
	if (policy->mode == STACKS_AUTO && thread->credit >= SAMPLES_PER_CUT) {
		thread->credit = 0;
		stopper_dismiss(sample->stopper);
	}
}

void depth_observe(struct depth_policy *policy, uint32_t row, const struct message *sample,
		   const struct stack_memory *memory, const struct walk *walk)
{
	struct thread_depth *thread = thread_at(policy, row);
	if (sample->stopper) {
		observe_stop(policy, thread, sample, walk);
	} else if (thread->stopper) {
		return;
	} else if (policy->mode == STACKS_EXACT) {
		if (walk->frames.count)
			start_stopping(policy, row, sample);
	} else if (walk->end != STACK_CUT_WINDOW) {
		thread->credit += thread->credit < MAX_CREDIT;
	} else if (!repair_window(policy, thread, sample, memory) && !sample->sample.in_kernel) {
		if (thread->credit >= SAMPLES_PER_CUT)
			thread->credit -= SAMPLES_PER_CUT;
		else
			start_stopping(policy, row, sample);
	}
}

void depth_stopper_ended(struct depth_policy *policy, struct stopper *stopper)
{
	array_for_each (row, &policy->stopped_rows) {
		struct thread_depth *thread = thread_at(policy, *row);
		if (thread->stopper != stopper)
			continue;
		struct stopper_outcome outcome = stopper_free(take(&thread->stopper));
		if (outcome.refusal)
			note_refusal(policy, thread, outcome.refusal);
		if (outcome.privileges_lost)
			recording_add_note(
				policy->tasks->rec,
				"A thread that was being stopped ran an unreadable program. If that is "
				"set-uid, it ran without its rights: record again with --stacks window.");
		*row = policy->stopped_rows.items[--policy->stopped_rows.count];
		return;
	}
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
	policy->mode = STACKS_WINDOW;
	array_for_each (row, &policy->stopped_rows)
		stopper_dismiss(thread_at(policy, *row)->stopper);
}

void depth_release(struct depth_policy *policy)
{
	free(policy->threads.items);
	free(policy->stopped_rows.items);
}
