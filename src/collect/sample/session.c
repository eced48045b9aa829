#include "collect/sample/session.h"

#include "collect/common/run_facts.h"
#include "collect/sample/description.h"

struct error *session_begin(struct sampler *sampler)
{
	struct child *child = sampler->subject.child;
	uint64_t duration_ns = sampler->options->duration_ns;
	if (!child)
		sampler->used_before = subject_cpu_times(sampler->subject, &sampler->tasks);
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

void session_end(struct sampler *sampler)
{
	uint64_t end_ns = sampler->end_ns;
	struct cpu_times used = sampler->used_at_end;
	used = (struct cpu_times){ growth(sampler->used_before.user_ns, used.user_ns),
				   growth(sampler->used_before.kernel_ns, used.kernel_ns) };
	if (sampler->ticks)
		recording_set_number(sampler->rec, FACT_CPU_NS, used.user_ns + used.kernel_ns);
	// Other events than the timer say too little of how much time a sample stands for.
	if (!sampler->events || !sampler->events->group)
		unsampled_add_rest(&sampler->samples, used, end_ns);
	describe_sampled_so_far(sampler, end_ns);
	describe_exit(sampler->rec, sampler->subject.child);
}
