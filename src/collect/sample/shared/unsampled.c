#include "collect/sample/shared/unsampled.h"

#include <math.h>

#include "base/clock.h"
#include "process/proc.h"

enum { LEAST_PERIODS = 10, LEAST_PERCENT = 2, MAX_PIECES = 200 };

static void add_process(struct cpu_times *sum, pid_t pid, bool with_children)
{
	struct process_times times;
	if (!process_times_read(pid, &times))
		return;
	sum->user_ns += times.user_ns + (with_children ? times.children_user_ns : 0);
	sum->kernel_ns += times.kernel_ns + (with_children ? times.children_kernel_ns : 0);
}

struct cpu_times subject_cpu_times(struct subject subject, const struct tasks *tasks)
{
	struct cpu_times sum = { 0 };
	const struct child *child = subject.child;
	// Children that an attached process waits for may have run long before the recording.
	if (!child) {
		array_for_each (pid, &subject.attachment->pids)
			add_process(&sum, *pid, false);
		return sum;
	}
	if (child->ended)
		sum = (struct cpu_times){ child->user_ns, child->kernel_ns };
	else
		add_process(&sum, child->pid, true);
	array_for_each (process, &tasks->rec->processes)
		if (process->pid && !process->end_ns && (pid_t)process->pid != child->pid)
			add_process(&sum, (pid_t)process->pid, true);
	return sum;
}

// The kernel knows the sum of user and kernel time exactly, but splits it by where its ticks fall.
// This is three standard deviations of that.
static double error_of_split(struct cpu_times used)
{
	struct timespec tick;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	double total_ns = (double)(used.user_ns + used.kernel_ns);
	double variance = (double)used.user_ns * (double)used.kernel_ns / MAX(total_ns, 1) *
			  (double)timespec_to_ns(tick);
	return 3 * sqrt(variance) + 2 * (double)timespec_to_ns(tick);
}

static uint64_t missing_periods(const struct samples *samples, struct cpu_times used)
{
	const struct recording *rec = samples->tasks->rec;
	uint64_t period_ns = recording_number(rec, FACT_PERIOD_NS);
	bool with_kernel = recording_number(rec, FACT_KERNEL_SAMPLED) || samples->waits.period_ns;
	uint64_t expected = (used.user_ns + (with_kernel ? used.kernel_ns : 0)) / period_ns;
	uint64_t sampled =
		samples->written + samples->unsampled + samples->waits.totals[WAIT_IN_KERNEL];
	uint64_t error = with_kernel ? 0 : (uint64_t)error_of_split(used) / period_ns;
	uint64_t least = MAX(MAX(error, (uint64_t)LEAST_PERIODS), expected * LEAST_PERCENT / 100);
	return expected > sampled + least ? expected - sampled : 0;
}

void unsampled_add(struct samples *samples, uint32_t thread, uint64_t time_ns, uint64_t periods)
{
	struct recording *rec = samples->tasks->rec;
	if (!samples->unsampled_module)
		samples->unsampled_module = array_push(
			&rec->modules,
			(struct module){ MODULE_MEMORY, recording_intern(rec, UNSAMPLED_NAME) });
	uint32_t stack = stack_builder_child(&samples->stacks, STACK_CUT_NO_CALLERS,
					     (struct location){ samples->unsampled_module, 0 });
	writer_add_event(samples->tasks->writer, STREAM_SAMPLES,
			 (uint64_t[]){ time_ns, thread, stack, periods });
	samples->unsampled += periods;
}

// Nobody knows in which thread or when that time was spent, so it has a thread of its own, and is
// spread evenly over the run.
uint64_t unsampled_add_rest(struct samples *samples, struct cpu_times used, uint64_t end_ns)
{
	uint64_t periods = missing_periods(samples, used);
	if (!periods)
		return 0;
	struct recording *rec = samples->tasks->rec;
	text_id name = recording_intern(rec, UNSAMPLED_NAME);
	uint64_t wall_ns = tasks_since_start(samples->tasks, end_ns);
	uint32_t process =
		array_push(&rec->processes, (struct process){ .name = name, .end_ns = wall_ns });
	uint32_t thread =
		array_push(&rec->threads,
			   (struct thread){ .process = process, .name = name, .end_ns = wall_ns });
	uint64_t pieces = MIN(periods, (uint64_t)MAX_PIECES);
	for (uint64_t i = 0; i < pieces; i++)
		unsampled_add(samples, thread, wall_ns / pieces * i, (periods + i) / pieces);
	return periods;
}

void unsampled_name(const struct samples *samples, struct jit_symbols *by_module)
{
	if (samples->unsampled_module)
		jit_symbols_add(&by_module[samples->unsampled_module], 0, 1, UNSAMPLED_NAME);
}
