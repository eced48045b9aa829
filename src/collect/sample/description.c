#include "collect/sample/description.h"

#include <inttypes.h>

#include "collect/common/run_facts.h"
#include "pmu/event.h"

static void describe_group(struct recording *rec, const struct sampling_group *group)
{
	recording_add_fact(rec, FACT_EVENT, group->events.items[0].name);
	recording_set_number(rec, FACT_PERIOD, group->period);
	if (group->modes == MODES_KERNEL)
		recording_add_note(rec, "Only kernel mode is sampled.");
	array_for_each (event, &group->events) {
		recording_add_fact(rec, FACT_METRIC, event->name);
		recording_set_fact_about(rec, FACT_DESCRIPTION, event->name, event->description);
	}
	array_for_each (note, &group->notes)
		recording_add_note(rec, "%s", *note);
}

void describe_sampling(struct sampler *sampler)
{
	const struct sampler_options *options = sampler->options;
	struct recording *rec = sampler->rec;
	const struct sampling_group *group = sampler->events->group;
	if (group)
		describe_group(rec, group);
	else
		recording_add_fact(rec, FACT_EVENT, "cpu-clock");
	recording_add_fact(rec, FACT_STACK_MODE, stack_mode_names[options->stacks]);
	if (!group || group->follows_time) {
		recording_set_number(rec, FACT_RATE_HZ, options->rate);
		recording_set_number(rec, FACT_PERIOD_NS, sampler->events->period_ns);
	}
	if (options->off_cpu)
		recording_set_number(rec, FACT_OFF_CPU, 1);
	recording_set_number(rec, FACT_WINDOW_BYTES, sampler->events->window);
	recording_set_number(rec, FACT_KERNEL_SAMPLED, sampler->events->with_kernel);
}

void describe_stand_in(struct sampler *sampler, const char *reason)
{
	struct recording *rec = sampler->rec;
	uint64_t rate = sampler->options->rate;
	recording_add_fact(rec, FACT_EVENT, "cpu-clock");
	recording_set_number(rec, FACT_RATE_HZ, rate);
	recording_set_number(rec, FACT_PERIOD_NS, sampling_period_ns(rate));
	recording_set_number(rec, FACT_KERNEL_SAMPLED, !sampler->ticks);
	if (sampler->ticks) {
		recording_add_fact(rec, FACT_STACK_MODE, "ticks");
		recording_add_note(
			rec,
			"Threads were sampled by timers inside the program, because %s. Those fire only at the kernel's ticks, so a sample may count several times.",
			reason);
	} else if (sampler->options->stacks == STACKS_EXACT) {
		recording_add_fact(rec, FACT_STACK_MODE, "ptrace");
		recording_add_note(
			rec,
			"Threads were sampled by stopping them with ptrace, because %s. Time in the kernel counts for the function that asked for it.",
			reason);
	} else {
		recording_add_fact(rec, FACT_STACK_MODE, "none");
		recording_add_note(
			rec,
			"Only the CPU time of each thread was recorded, because %s. For stacks, start the program under sear, or add --stacks exact, whose stops can disturb its system calls.",
			reason);
	}
}

static void update_losses(struct sampler *sampler)
{
	if (!sampler->events || !sampler->events->counts_loss)
		return;
	struct event_totals totals = events_totals(sampler->events);
	sampler->lost_samples = totals.lost_samples;
	sampler->lost_task_records = MAX(sampler->lost_task_records, totals.lost_task_records);
}

static uint64_t lost_periods(const struct sampler *sampler)
{
	if (sampler->ticks)
		return ticks_lost_periods(sampler->ticks);
	return sampler->lost_samples - MIN(sampler->overflows.made_up, sampler->lost_samples) +
	       sampler->stops.never_claimed;
}

void describe_sampled_so_far(struct sampler *sampler, uint64_t now_ns)
{
	struct recording *rec = sampler->rec;
	if (sampler->lost_samples)
		update_losses(sampler);
	recording_set_number(rec, FACT_WALL_NS, now_ns - sampler->tasks.start_ns);
	recording_set_number(rec, FACT_LOST, lost_periods(sampler));
	recording_set_number(rec, FACT_TAKEN_SAMPLES, sampler->samples.taken);
	recording_set_number(rec, FACT_OVERFLOWED, sampler->overflows.made_up);
	recording_set_number(rec, FACT_UNSAMPLED, sampler->samples.unsampled);
	recording_set_number(rec, FACT_LOST_TASK_RECORDS, sampler->lost_task_records);
	recording_set_number(rec, FACT_THROTTLES, sampler->throttles);
	recording_set_number(rec, FACT_KERNEL_SAMPLES, sampler->samples.in_kernel);
	recording_set_number(rec, FACT_STOPPED_THREADS, sampler->stops.threads_ever_stopped);
	recording_set_number(rec, FACT_STOPPED_SAMPLES, sampler->stops.periods);
	recording_set_number(rec, FACT_THINNED_SAMPLES, sampler->samples.thinned);
	recording_set_number(rec, FACT_LARGEST_WEIGHT, sampler->samples.largest_weight);
}

static void describe_group_end(struct sampler *sampler, const struct child *child, uint64_t cpu_ns)
{
	const struct events *events = sampler->events;
	if (events->threads_followed)
		recording_add_note(
			sampler->rec,
			"This kernel cannot hand counters on to new threads and processes, as Linux 6.12 can. sear followed each of %" PRIu64
			" from a moment after its start, and missed %" PRIu64 " of them.",
			events->threads_followed, events->threads_missed);
	// How long a period of cycles takes was only an estimate so far.
	enum { ENOUGH_SAMPLES = 200 };
	uint64_t periods = sampler->samples.written + lost_periods(sampler);
	uint64_t sampled_ns = events->with_kernel ? cpu_ns : child ? child->user_ns : 0;
	if (events->group->follows_time && events->group->events.items[0].is_of_cores &&
	    periods >= ENOUGH_SAMPLES && sampled_ns && !events->threads_followed &&
	    !sampler->throttles)
		recording_set_number(sampler->rec, FACT_PERIOD_NS, sampled_ns / periods);
}

void describe_events_end(struct sampler *sampler)
{
	struct recording *rec = sampler->rec;
	const struct child *child = sampler->subject.child;
	struct event_totals totals = events_totals(sampler->events);
	update_losses(sampler);
	// The clock of a whole CPU runs while it idles, and that of a group follows only a child.
	if (child || !(sampler->events->group || subject_is_machine(sampler->subject)))
		recording_set_number(rec, FACT_CPU_NS, totals.cpu_ns);
	if (sampler->events->group)
		describe_group_end(sampler, child, totals.cpu_ns);
	size_t survivors = 0;
	for (size_t row = 1; row < rec->processes.count; row++)
		survivors += !rec->processes.items[row].end_ns;
	if (!sampler->lost_task_records)
		describe_survivors(rec, child, survivors);
	int refusal = sampler->deep.copiers ? copiers_refusal(sampler->deep.copiers) : 0;
	if (refusal)
		recording_add_note(
			rec,
			"Deep stacks are cut in processes that sear may not read (%s). A seccomp filter, a change of user or kernel.yama.ptrace_scope can forbid that.",
			strerror(refusal));
}
