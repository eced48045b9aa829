#include "collect/sample/session.h"

#include "collect/common/run_facts.h"
#include "collect/sample/description.h"
#include "collect/sample/shared/shortfall.h"

struct error *session_begin(struct sampler *sampler)
{
	struct child *child = sampler->subject.child;
	uint64_t duration_ns = sampler->options->duration_ns;
	if (!child)
		sampler->used_before = subject_cpu_times(sampler->subject, &sampler->tasks);
	sampler->stolen_before_ns = machine_stolen_ns();
	sampler->tasks.start_ns = clock_now_ns();
	sampler->deadline_ns = duration_ns ? sampler->tasks.start_ns + duration_ns : UINT64_MAX;
	describe_start(sampler->rec);
	struct error *err = child ? child_start(child) : NULL;
	return !err && sampler->published ? output_publish(sampler->published, true) : err;
}

struct error *session_flush(struct sampler *sampler, uint64_t now_ns)
{
	describe_sampled_so_far(sampler, now_ns);
	describe_shortage(sampler->rec);
	return writer_flush(sampler->writer);
}

void session_stop_clock(struct sampler *sampler)
{
	sampler->end_ns = clock_now_ns();
	sampler->used_at_end = subject_cpu_times(sampler->subject, &sampler->tasks);
}

static uint64_t growth(uint64_t before, uint64_t after)
{
	return after - MIN(before, after);
}

static void note_causes(struct sampler *sampler, struct cpu_times used, uint64_t missing)
{
	struct recording *rec = sampler->rec;
	if (!sampler->events) {
		recording_add_note(
			rec,
			"Without perf events, very short processes and programs that sear may not sample are in " UNSAMPLED_NAME
			".");
		return;
	}
	uint64_t period_ns = sampler->events->period_ns;
	bool with_kernel = sampler->events->with_kernel;
	uint64_t charged_ns = used.user_ns + (with_kernel ? used.kernel_ns : 0);
	uint64_t timed_ns = recording_number(rec, FACT_CPU_NS) + sampler->exits.written * period_ns;
	// A thread ends halfway through a period on average. And the kernel charges all time of a
	// process that no tick has met to user mode.
	struct timespec tick;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	uint64_t tail_ns = with_kernel ? period_ns : MAX(period_ns, timespec_to_ns(tick));
	struct shortfall shortfall = {
		.missing = missing,
		.lost = recording_number(rec, FACT_LOST),
		.untimed = growth(timed_ns, charged_ns) / period_ns,
		.in_tails = rec->threads.count * tail_ns / 2 / period_ns,
		.stolen = growth(sampler->stolen_before_ns, machine_stolen_ns()) / period_ns,
		.with_kernel = with_kernel,
	};
	AUTO_BUFFER struct buffer causes = { 0 };
	shortfall_explain(&shortfall, &causes);
	recording_add_note(rec, "Likely causes of " UNSAMPLED_NAME " in this run: %s.",
			   buffer_text(&causes));
}

void session_end(struct sampler *sampler)
{
	uint64_t end_ns = sampler->end_ns;
	struct cpu_times used = sampler->used_at_end;
	used = (struct cpu_times){ growth(sampler->used_before.user_ns, used.user_ns),
				   growth(sampler->used_before.kernel_ns, used.kernel_ns) };
	if (sampler->ticks)
		recording_set_number(sampler->rec, FACT_CPU_NS, used.user_ns + used.kernel_ns);
	// Other events than the timer say too little of how much time a sample stands for.
	uint64_t missing = !sampler->events || !sampler->events->group
				   ? unsampled_add_rest(&sampler->samples, used, end_ns)
				   : 0;
	describe_sampled_so_far(sampler, end_ns);
	if (missing)
		note_causes(sampler, used, missing);
	describe_exit(sampler->rec, sampler->subject.child);
}
