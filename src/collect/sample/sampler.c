// Chooses the way to sample, and finishes the recording.
#include "collect/sample/sampler.h"

#include <errno.h>
#include <malloc.h>

#include "collect/sample/description.h"
#include "collect/sample/event_loop.h"
#include "collect/sample/stops/poller.h"
#include "pmu/event.h"
#include "process/job_stop.h"
#include "symbols/symbolize.h"

const char *const stack_mode_names[STACK_MODE_COUNT] = { "auto", "window", "exact" };

// Fresh pages for each copy of a stack would cost more than the copy, while its thread waits.
static void keep_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

static struct error *flush(void *sampler, uint64_t now_ns)
{
	return session_flush(sampler, now_ns);
}

// The child that waits for its start has no runtime, so another takes its place.
static struct error *prepare_for_ticks(struct sampler *sampler, const struct launch *launch)
{
	struct error *err = ticks_new(sampling_period_ns(sampler->options->rate), &sampler->ticks);
	if (err)
		return err;
	child_free(take(&sampler->subject.child));
	struct launch with_runtime = ticks_launch(sampler->ticks, launch);
	return child_prepare(&with_runtime, &sampler->subject.child);
}

// Owns `refusal`, which is why there are no events.
static struct error *run_without_events(struct sampler *sampler, const struct launch *launch,
					struct error *refusal)
{
	AUTO(error_drop) struct error *owned = refusal;
	bool stops = sampler->options->stacks == STACKS_EXACT;
	AUTO(error_drop) struct error *obstacle = stops ? poller_check(sampler->subject) : NULL;
	if (obstacle)
		return error_advise(error_new("%s, and ptrace cannot stand in: %s",
					      refusal->message, obstacle->message),
				    "%s; or allow ptrace (in a container, --cap-add SYS_PTRACE)",
				    refusal->advice);
	struct error *err = launch && !stops ? prepare_for_ticks(sampler, launch) : NULL;
	if (err)
		return err;
	describe_stand_in(sampler, refusal->message);
	err = writer_flush(sampler->writer) ?: session_begin(sampler);
	struct polling polling = { sampler->subject,
				   &sampler->samples,
				   sampling_period_ns(sampler->options->rate),
				   sampler->deadline_ns,
				   flush,
				   sampler };
	if (!err && sampler->ticks) {
		err = ticks_run(sampler->ticks, &polling);
	} else if (!err) {
		job_stop_defer();
		err = poller_run(&polling, stops);
		job_stop_end_deferring();
	}
	session_stop_clock(sampler);
	session_end(sampler);
	return err;
}

static struct error *finish(struct sampler *sampler, struct error *err)
{
	struct recording *rec = sampler->rec;
	if (!err)
		err = writer_flush(sampler->writer);
	events_free(sampler->events);
	ticks_free(sampler->ticks);
	AUTO_FREE struct jit_symbols *jit = must_zalloc(rec->modules.count, sizeof(*jit));
	jit_finish(&sampler->samples.jit, &sampler->tasks, jit);
	waits_release(&sampler->samples.waits, jit);
	unsampled_name(&sampler->samples, jit);
	exits_name(&sampler->exits, jit);
	interpreters_finish(&sampler->samples.interpreters, rec, jit);
	samples_release(&sampler->samples);
	tasks_release(&sampler->tasks);
	AUTO_FREE struct binary **binaries = code_files_finish(&sampler->files);
	symbolize_collected_code(rec, binaries, jit);
	for (size_t i = 0; i < rec->modules.count; i++)
		jit_symbols_release(&jit[i]);
	interpreters_release(&sampler->samples.interpreters);
	return err ? err : writer_finish(sampler->writer);
}

static struct error *sample_with(struct sampler *sampler, const struct launch *launch,
				 const struct machine *machine, const struct sampling_group *group,
				 struct output *out)
{
	const struct sampler_options *options = sampler->options;
	struct subject subject = sampler->subject;
	struct recording *rec = sampler->rec;
	struct events_request request = { options->rate, machine, group, options->off_cpu,
					  options->stacks == STACKS_AUTO };
	// Rings need an owner. To attach, that is we, for whom their events never start.
	struct error *err = events_open(&request, subject.child ? subject.child->pid : getpid(),
					&sampler->events);
	bool has_stand_in = !group && !options->off_cpu && options->stacks != STACKS_WINDOW &&
			    !subject_is_machine(subject);
	if (err && (!has_stand_in || !err->os_code || err->os_code == EMFILE))
		return err;
	AUTO(writer_drop) struct writer *writer = sampler->writer = writer_new(rec, out);
	sampler->files = code_files_init(rec);
	sampler->tasks = tasks_init(rec, writer, &sampler->files);
	sampler->samples = samples_init(&sampler->tasks, group ? group->period : 0,
					sampler->events && sampler->events->value_count);
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_add_fact(rec, FACT_METRIC, "samples");
	return finish(sampler,
		      err ? run_without_events(sampler, launch, err) : event_loop_run(sampler));
}

// `launch` is that of the subject's child, or NULL.
static struct error *sample_subject(struct sampler *sampler, const struct launch *launch,
				    struct output *out)
{
	const struct sampler_options *options = sampler->options;
	if (!arch_host())
		return error_new("recording works on x86-64, AArch64 and RISC-V 64 only");
	keep_freed_memory();
	if (!options->snapshot && !options->events)
		return sample_with(sampler, launch, NULL, NULL, out);

	AUTO(machine_release) struct machine machine = { 0 };
	AUTO(sampling_group_release) struct sampling_group group = { 0 };
	machine_read("", &machine);
	struct sampling_request request = { options->snapshot, options->events, options->rate,
					    options->period };
	struct error *err = sampling_group_choose(&machine, &request, trial_run, &group);
	if (err)
		return err;
	// A stop comes by a timer, and so knows nothing of where other events happen.
	if (!group.follows_time && options->stacks == STACKS_EXACT)
		return error_advise(error_new("--stacks exact cannot go with samples of %s",
					      group.events.items[0].name),
				    "leave it out");
	if (subject_is_machine(sampler->subject) && group.events.count > 1)
		return error_advise(error_new("the whole machine is sampled on one event only"),
				    "give -e a single event");
	struct sampler_options fitted = *options;
	fitted.rate = group.rate;
	sampler->options = &fitted;
	err = sample_with(sampler, launch, &machine, &group, out);
	sampler->options = options;
	return err;
}

struct error *sample_command(const struct sampler_options *options, const struct launch *launch,
			     struct child **child, struct recording *rec, struct output *out,
			     bool publish)
{
	struct sampler sampler = { options, .rec = rec, .published = publish ? out : NULL };
	struct error *err = child_prepare(launch, &sampler.subject.child)
				    ?: sample_subject(&sampler, launch, out);
	*child = sampler.subject.child;
	return err;
}

struct error *sample_attached(const struct sampler_options *options,
			      const struct attachment *attachment, struct recording *rec,
			      struct output *out, bool publish)
{
	struct sampler sampler = { options, { NULL, attachment }, rec, publish ? out : NULL };
	return sample_subject(&sampler, NULL, out);
}
