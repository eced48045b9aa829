#include "collect/sample/sampler.h"

#include <errno.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/common/run_facts.h"
#include "collect/sample/attach.h"
#include "collect/sample/description.h"
#include "collect/sample/poller.h"
#include "pmu/event.h"
#include "process/job_stop.h"
#include "symbols/naming.h"

#define TEND_INTERVAL_NS (20 * NS_PER_MS)

const char *const stack_mode_names[STACK_MODE_COUNT] = { "auto", "window", "exact" };

// Fresh pages for each copy of a stack would cost more than the copy, with its thread stopped.
static void keep_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

static void dispatch(struct sampler *sampler, struct message *message)
{
	switch (message->kind) {
	case MESSAGE_SAMPLE:
		samples_add(&sampler->samples, message);
		break;
	case MESSAGE_LOST_SAMPLES:
		sampler->lost_samples += message->lost;
		break;
	case MESSAGE_LOST_TASK_RECORDS:
		sampler->lost_task_records += message->lost;
		break;
	case MESSAGE_THROTTLED:
		sampler->throttles++;
		break;
	case MESSAGE_STOPPER_ENDED:
		samples_end_stops(&sampler->samples, message);
		depth_stopper_ended(&sampler->depth, message->stopper);
		break;
	case MESSAGE_MAPPING:
		samples_apply(&sampler->samples, message);
		depth_mappings_changed(&sampler->depth, tasks_thread(&sampler->tasks, message));
		break;
	case MESSAGE_FORK:
		events_thread_began(sampler->events, message->tid);
		counter_deltas_restart(&sampler->samples.deltas, message->tid,
				       sampler->events->cpus.count);
		samples_apply(&sampler->samples, message);
		break;
	case MESSAGE_EXIT:
		events_thread_ended(sampler->events, message->tid);
		samples_apply(&sampler->samples, message);
		break;
	default:
		samples_apply(&sampler->samples, message);
	}
	if (sampler->events->with_switches)
		waits_follow(&sampler->samples.waits, message);
}

static bool take_messages(struct sampler *sampler, uint64_t timeout_ns)
{
	bool open = inbox_take(sampler->inbox, timeout_ns, &sampler->batch);
	array_for_each (message, &sampler->batch)
		dispatch(sampler, *message);
	if (sampler->events->with_switches)
		waits_look(&sampler->samples.waits);
	return open;
}

static void let_all_threads_go(struct sampler *sampler)
{
	depth_dismiss_all(&sampler->depth);
	while (sampler->depth.stopped_rows.count) {
		take_messages(sampler, NS_PER_MS);
		depth_tend(&sampler->depth);
	}
}

static struct error *flush(void *context, uint64_t now_ns)
{
	struct sampler *sampler = context;
	describe_sampled_so_far(sampler, now_ns);
	describe_shortage(sampler->rec);
	return writer_flush(sampler->writer);
}

static struct error *follow(struct sampler *sampler, uint64_t duration_ns)
{
	uint64_t now_ns = sampler->tasks.start_ns;
	uint64_t deadline_ns = duration_ns ? now_ns + duration_ns : UINT64_MAX;
	uint64_t tended_ns = now_ns;
	uint64_t flushed_ns = now_ns;
	while (now_ns < deadline_ns && !subject_is_over(sampler->subject)) {
		take_messages(sampler, MIN(deadline_ns - now_ns, TEND_INTERVAL_NS));
		// A traced thread would get its own Ctrl+Z only after `fg`, and stop again then.
		if (job_stop_is_pending()) {
			let_all_threads_go(sampler);
			job_stop_obey();
			sampler->depth.paused = false;
		}
		now_ns = clock_now_ns();
		if (now_ns - tended_ns >= TEND_INTERVAL_NS) {
			tended_ns = now_ns;
			depth_tend(&sampler->depth);
		}
		if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS) {
			flushed_ns = now_ns;
			struct error *err = flush(sampler, now_ns);
			if (err)
				return err;
		}
	}
	return NULL;
}

static void wind_down(struct sampler *sampler)
{
	events_disable(sampler->events);
	let_all_threads_go(sampler);
	inbox_close(sampler->inbox);
	while (take_messages(sampler, NS_PER_SECOND))
		continue;
	inbox_free(sampler->inbox);
}

static struct error *begin(struct sampler *sampler, struct output *published)
{
	sampler->tasks.start_ns = clock_now_ns();
	describe_start(sampler->rec);
	struct error *err = sampler->subject.child ? child_start(sampler->subject.child) : NULL;
	if (!err && published)
		err = output_publish(published, true);
	job_stop_defer();
	return err;
}

static struct error *run_with_events(struct sampler *sampler, const struct sampler_options *options,
				     struct output *published)
{
	const struct attachment *attachment = sampler->subject.attachment;
	describe_sampling(sampler, options);
	struct error *err =
		attachment ? attach_events(attachment, sampler->events, sampler->rec) : NULL;
	// A full disk shows now, before the program has done anything.
	if (!err)
		err = writer_flush(sampler->writer);
	if (!err)
		err = inbox_start(sampler->events,
				  attachment ? -1 : sampler->subject.child->exit_fd,
				  &sampler->inbox);
	if (err)
		return err;
	thread_prefer_low_latency();
	sampler->depth = (struct depth_policy){ options->stacks, sampler->events, sampler->inbox,
						&sampler->tasks };
	if (options->off_cpu)
		sampler->samples.waits =
			(struct waits){ &sampler->tasks, &sampler->samples.stacks,
					sampler->events->period_ns, sampler->events->with_kernel };
	err = begin(sampler, published);
	if (!err && attachment)
		attach_begin(attachment, sampler->events, &sampler->samples);
	if (!err)
		err = follow(sampler, options->duration_ns);
	uint64_t end_ns = clock_now_ns();
	wind_down(sampler);
	job_stop_end_deferring();
	if (options->off_cpu)
		waits_end(&sampler->samples.waits, end_ns);
	describe_sampling_end(sampler, end_ns);
	return err;
}

// Owns `refusal`, which is why there are no events.
static struct error *run_with_poller(struct sampler *sampler, const struct sampler_options *options,
				     struct output *published, struct error *refusal)
{
	AUTO(error_drop) struct error *owned = refusal;
	AUTO(error_drop) struct error *obstacle = poller_check(sampler->subject);
	if (obstacle)
		return error_advise(error_new("%s, and ptrace cannot stand in: %s",
					      refusal->message, obstacle->message),
				    "%s; or allow ptrace (in a container, --cap-add SYS_PTRACE)",
				    refusal->advice);
	struct recording *rec = sampler->rec;
	struct polling polling = { sampler->subject,
				   &sampler->samples,
				   sampling_period_ns(options->rate),
				   options->duration_ns,
				   flush,
				   sampler };
	describe_polling(rec, options->rate, refusal->message);
	struct error *err = writer_flush(sampler->writer) ?: begin(sampler, published) ?: poller_run(&polling);
	job_stop_end_deferring();
	describe_sampled_so_far(sampler, clock_now_ns());
	describe_exit(rec, sampler->subject.child);
	return err;
}

static struct error *finish(struct sampler *sampler, struct error *err)
{
	struct recording *rec = sampler->rec;
	if (!err)
		err = writer_flush(sampler->writer);
	events_free(sampler->events);
	free(sampler->batch.items);
	AUTO_FREE struct jit_symbols *jit = must_zalloc(rec->modules.count, sizeof(*jit));
	jit_finish(&sampler->samples.jit, &sampler->tasks, jit);
	waits_release(&sampler->samples.waits, jit);
	samples_release(&sampler->samples);
	depth_release(&sampler->depth);
	tasks_release(&sampler->tasks);
	AUTO_FREE struct binary **binaries = code_files_finish(&sampler->files);
	name_collected_code(rec, binaries, jit);
	for (size_t i = 0; i < rec->modules.count; i++)
		jit_symbols_release(&jit[i]);
	return err ? err : writer_finish(sampler->writer);
}

static struct error *sample_with(const struct sampler_options *options,
				 const struct machine *machine, const struct sampling_group *group,
				 struct subject subject, struct recording *rec, struct output *out,
				 bool publish)
{
	struct sampler sampler = { subject, rec, .files.rec = rec };
	struct events_request request = { options->rate, machine, group, options->off_cpu };
	// Rings need an owner. To attach, that is we, for whom their events never start.
	struct error *err = events_open(&request, subject.child ? subject.child->pid : getpid(),
					&sampler.events);
	bool poller_will_do = !group && !options->off_cpu && options->stacks != STACKS_WINDOW &&
			      !subject_is_machine(subject);
	if (err && (!poller_will_do || !err->os_code || err->os_code == EMFILE))
		return err;
	AUTO(writer_drop) struct writer *writer = sampler.writer = writer_new(rec, out);
	sampler.tasks = (struct tasks){ rec, writer, &sampler.files };
	sampler.samples = (struct samples){ &sampler.tasks, &sampler.depth, { rec } };
	recording_add_fact(rec, "kind", "sample");
	recording_add_fact(rec, "metric", "samples");
	struct output *published = publish ? out : NULL;
	return finish(&sampler, err ? run_with_poller(&sampler, options, published, err)
				    : run_with_events(&sampler, options, published));
}

struct error *sample_program(const struct sampler_options *options, struct subject subject,
			     struct recording *rec, struct output *out, bool publish)
{
	if (!arch_host())
		return error_new("recording works on x86-64, AArch64 and RISC-V 64 only");
	keep_freed_memory();
	if (!options->snapshot && !options->events)
		return sample_with(options, NULL, NULL, subject, rec, out, publish);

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
	if (subject_is_machine(subject) && group.events.count > 1)
		return error_advise(error_new("the whole machine is sampled on one event only"),
				    "give -e a single event");
	struct sampler_options fitted = *options;
	fitted.stacks = group.follows_time ? options->stacks : STACKS_WINDOW;
	fitted.rate = group.rate;
	return sample_with(&fitted, &machine, &group, subject, rec, out, publish);
}
