#include "collect/sample/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/common/run_facts.h"
#include "collect/sample/attach.h"
#include "collect/sample/poller.h"
#include "collect/sample/samples.h"
#include "pmu/event.h"
#include "process/job_stop.h"
#include "symbols/naming.h"

#define TEND_INTERVAL_NS (20 * NS_PER_MS)

const char *const stack_mode_names[STACK_MODE_COUNT] = { "auto", "window", "exact" };

struct sampler {
	struct subject subject;
	struct recording *rec;
	struct writer *writer;
	struct events *events; // or NULL where the poller stands in
	struct inbox *inbox;
	struct message_list batch;
	struct code_files files;
	struct tasks tasks;
	struct depth_policy depth;
	struct samples samples;
	uint64_t lost_samples, lost_task_records, throttles;
};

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

static void describe_group(struct recording *rec, const struct sampling_group *group)
{
	recording_add_fact(rec, "event", group->events.items[0].name);
	recording_set_number(rec, "period", group->period);
	if (group->modes == MODES_KERNEL)
		recording_add_note(rec, "Only kernel mode is sampled.");
	array_for_each (event, &group->events) {
		AUTO_FREE char *key = string_format("description.%s", event->name);
		recording_add_fact(rec, "metric", event->name);
		recording_add_fact(rec, key, event->description);
	}
	array_for_each (note, &group->notes)
		recording_add_note(rec, "%s", *note);
}

static void describe_method(struct sampler *sampler, const struct sampler_options *options)
{
	struct recording *rec = sampler->rec;
	const struct sampling_group *group = sampler->events->group;
	if (group)
		describe_group(rec, group);
	else
		recording_add_fact(rec, "event", "cpu-clock");
	recording_add_fact(rec, "stack_mode", stack_mode_names[options->stacks]);
	if (!group || group->follows_time) {
		recording_set_number(rec, "rate_hz", options->rate);
		recording_set_number(rec, "period_ns", sampler->events->period_ns);
	}
	if (options->off_cpu)
		recording_set_number(rec, "off_cpu", 1);
	recording_set_number(rec, "window_bytes", sampler->events->window);
	recording_set_number(rec, "kernel_sampled", sampler->events->with_kernel);
}

// These go out with every flush, so that an unfinished recording is as honest as a whole one.
static void describe_progress(struct sampler *sampler, uint64_t now_ns)
{
	struct recording *rec = sampler->rec;
	recording_set_number(rec, "wall_ns", now_ns - sampler->tasks.start_ns);
	recording_set_number(rec, "lost", sampler->lost_samples + sampler->samples.never_claimed);
	recording_set_number(rec, "lost_task_records", sampler->lost_task_records);
	recording_set_number(rec, "throttles", sampler->throttles);
	recording_set_number(rec, "kernel_samples", sampler->samples.in_kernel);
	recording_set_number(rec, "stopped_threads", sampler->depth.threads_ever_stopped);
	recording_set_number(rec, "stopped_samples", sampler->samples.by_stops);
	recording_set_number(rec, "thinned_samples", sampler->samples.thinned);
	recording_set_number(rec, "largest_weight", sampler->samples.largest_weight);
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
	uint64_t periods = sampler->samples.written + recording_number(sampler->rec, "lost");
	uint64_t sampled_ns = events->with_kernel ? cpu_ns : child ? child->user_ns : 0;
	if (events->group->follows_time && events->group->events.items[0].is_of_cores &&
	    periods >= ENOUGH_SAMPLES && sampled_ns && !events->threads_followed &&
	    !sampler->throttles)
		recording_set_number(sampler->rec, "period_ns", sampled_ns / periods);
}

static void describe_end(struct sampler *sampler, uint64_t end_ns)
{
	struct recording *rec = sampler->rec;
	const struct child *child = sampler->subject.child;
	struct event_totals totals = events_totals(sampler->events);
	sampler->lost_samples = MAX(sampler->lost_samples, totals.lost_samples);
	sampler->lost_task_records = MAX(sampler->lost_task_records, totals.lost_task_records);
	describe_progress(sampler, end_ns);
	// The clock of a whole CPU runs while it idles, and that of a group follows only a child.
	if (child || !(sampler->events->group || subject_is_machine(sampler->subject)))
		recording_set_number(rec, "cpu_ns", totals.cpu_ns);
	if (sampler->events->group)
		describe_group_end(sampler, child, totals.cpu_ns);
	size_t survivors = 0;
	for (size_t row = 1; row < rec->processes.count; row++)
		survivors += !rec->processes.items[row].end_ns;
	if (!sampler->lost_task_records)
		describe_survivors(rec, child, survivors);
	describe_exit(rec, child);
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
	describe_progress(sampler, now_ns);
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
	describe_method(sampler, options);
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
	describe_end(sampler, end_ns);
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
	recording_add_fact(rec, "event", "cpu-clock");
	recording_add_fact(rec, "stack_mode", "ptrace");
	recording_set_number(rec, "rate_hz", options->rate);
	recording_set_number(rec, "period_ns", polling.period_ns);
	recording_set_number(rec, "kernel_sampled", true);
	recording_add_note(
		rec,
		"Threads were sampled by stopping them with ptrace, because %s. Time in the kernel counts for the function that asked for it.",
		refusal->message);
	struct error *err = writer_flush(sampler->writer) ?: begin(sampler, published) ?: poller_run(&polling);
	job_stop_end_deferring();
	describe_progress(sampler, clock_now_ns());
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
