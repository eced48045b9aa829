#include "collect/sample/stops/stops.h"

#include <errno.h>

#include "base/clock.h"

static struct stopped_thread *thread_at(struct stops *stops, uint32_t row)
{
	array_extend(&stops->threads, (size_t)row + 1);
	return &stops->threads.items[row];
}

static uint32_t *entry_of(struct stops *stops, const struct stopper *stopper)
{
	uint32_t *row = stops->stopped_rows.items;
	while (thread_at(stops, *row)->stopper != stopper)
		row++;
	return row;
}

static void note_refusal(struct stops *stops, struct stopped_thread *thread, int os_code)
{
	thread->retry_ns = clock_now_ns() + NS_PER_SECOND;
	if (os_code != ESRCH)
		recording_add_note(
			stops->samples->tasks->rec,
			"Deep stacks are cut in threads that sear could not stop (%s). A debugger, "
			"a seccomp filter or kernel.yama.ptrace_scope can forbid that.",
			strerror(os_code));
}

static bool has_leak_checker(struct stops *stops, uint32_t row)
{
	struct tasks *tasks = stops->samples->tasks;
	if (!address_space_has_leak_checker(&tasks_process_of(tasks, row)->space))
		return false;
	recording_add_note(
		tasks->rec,
		"Deep stacks are cut in sanitizer builds, because stopping their threads would "
		"break the leak check. Leave out --stacks exact.");
	return true;
}

static void start_stopping(struct stops *stops, uint32_t row, const struct message *sample)
{
	struct stopped_thread *thread = thread_at(stops, row);
	if (stops->paused || sample->time_ns < thread->retry_ns)
		return;
	if (has_leak_checker(stops, row)) {
		thread->retry_ns = UINT64_MAX;
		return;
	}
	int os_code = stopper_start(stops->events, stops->inbox, sample->pid, sample->tid,
				    &thread->stopper);
	if (os_code)
		note_refusal(stops, thread, os_code);
	else
		array_push(&stops->stopped_rows, row);
}

// A stop stands for half the gap before it and half the gap after, and so is written only when the
// next one comes. Giving it the whole gap before would bias the profile, because gaps follow what
// the program does.
static void replace_last_stop(struct stops *stops, struct stopped_thread *thread,
			      uint32_t periods_after, struct sample next)
{
	struct sample *last = &thread->last_stop;
	last->weight += periods_after;
	if (last->thread && last->weight) {
		stops->periods += last->weight;
		samples_write(stops->samples, last);
	}
	*last = next;
}

static void add_stop(struct stops *stops, const struct message *message)
{
	struct samples *samples = stops->samples;
	uint32_t row = *entry_of(stops, message->stopper);
	struct stopped_thread *thread = thread_at(stops, row);
	samples_walk(samples, row, message, NULL);
	stopper_learn(message->stopper, message, &samples->walk,
		      interpreters_find(&samples->interpreters, samples->tasks, row));
	stops->threads_ever_stopped += !thread->was_stopped;
	thread->was_stopped = true;

	// Stops read no counters, and a timer of their own is no measure of cycles. So with a
	// group, a stop only lends its whole stack to the windows since the last one.
	uint32_t periods = stops->events->group ? 0 : message->periods;
	struct sample sample = { tasks_since_start(samples->tasks, message->time_ns), row,
				 samples_stack(samples, &samples->walk, message),
				 periods - periods / 2 };
	sample_absorb(&sample, &thread->unclaimed);
	replace_last_stop(stops, thread, periods / 2, sample);
}

void stops_add_sample(struct stops *stops, const struct message *message)
{
	if (message->stopper) {
		add_stop(stops, message);
		return;
	}
	struct samples *samples = stops->samples;
	struct sample sample = samples_begin(samples, message);
	struct stopped_thread *thread = thread_at(stops, sample.thread);
	// No stop can stand in for time in the kernel: it would interrupt the system call.
	bool in_kernel = message->sample.in_kernel;
	if (!in_kernel && thread->stopper && stopper_covers(thread->stopper, message->time_ns)) {
		if (stops->events->group)
			sample_absorb(&thread->unclaimed, &sample);
		return;
	}
	samples_walk(samples, sample.thread, message, NULL);
	sample.stack = samples_stack(samples, &samples->walk, message);
	samples_write(samples, &sample);
	if (!in_kernel && !thread->stopper)
		start_stopping(stops, sample.thread, message);
}

void stops_stopper_ended(struct stops *stops, const struct message *message)
{
	uint32_t *row = entry_of(stops, message->stopper);
	struct stopped_thread *thread = thread_at(stops, *row);
	*row = stops->stopped_rows.items[--stops->stopped_rows.count];
	if (!thread->last_stop.thread)
		stops->never_claimed += thread->unclaimed.weight;
	sample_absorb(&thread->last_stop, &thread->unclaimed);
	replace_last_stop(stops, thread, stops->events->group ? 0 : message->periods,
			  (struct sample){ 0 });

	struct stopper_outcome outcome = stopper_free(take(&thread->stopper));
	if (outcome.refusal)
		note_refusal(stops, thread, outcome.refusal);
	if (outcome.privileges_lost)
		recording_add_note(
			stops->samples->tasks->rec,
			"A thread that was being stopped ran an unreadable program. If that is "
			"set-uid, it ran without its rights: record again without --stacks exact.");
}

void stops_tend(struct stops *stops)
{
	array_for_each (row, &stops->stopped_rows)
		stopper_tend(thread_at(stops, *row)->stopper);
}

void stops_mappings_changed(struct stops *stops, uint32_t changed_thread)
{
	array_for_each (row, &stops->stopped_rows) {
		const struct thread *threads = stops->samples->tasks->rec->threads.items;
		if (threads[*row].process == threads[changed_thread].process &&
		    has_leak_checker(stops, *row))
			stopper_dismiss(thread_at(stops, *row)->stopper);
	}
}

void stops_dismiss_all(struct stops *stops)
{
	stops->paused = true;
	array_for_each (row, &stops->stopped_rows)
		stopper_dismiss(thread_at(stops, *row)->stopper);
}

void stops_release(struct stops *stops)
{
	free(stops->threads.items);
	free(stops->stopped_rows.items);
}
