#include "collect/sample/event_loop.h"

#include "base/thread.h"
#include "collect/common/run_facts.h"
#include "collect/sample/description.h"
#include "collect/sample/perf/attach.h"
#include "process/job_stop.h"

#define TEND_INTERVAL_NS (20 * NS_PER_MS)

static void dispatch(struct sampler *sampler, struct message *message)
{
	if (extra_timers_take(&sampler->extra_timers, message))
		return;
	if (message->kind != MESSAGE_SAMPLE)
		deep_stacks_follow(&sampler->deep, message);
	switch (message->kind) {
	case MESSAGE_SAMPLE:
		if (sampler->options->stacks == STACKS_EXACT) {
			stops_add_sample(&sampler->stops, message);
		} else {
			overflows_weigh(&sampler->overflows, message);
			deep_stacks_add_sample(&sampler->deep, message);
		}
		break;
	case MESSAGE_LOST_SAMPLES:
		sampler->lost_samples += message->lost.count;
		overflows_add(&sampler->overflows, sampler->events, message);
		break;
	case MESSAGE_LOST_TASK_RECORDS:
		sampler->lost_task_records += message->lost.count;
		break;
	case MESSAGE_THROTTLED:
		sampler->throttles++;
		break;
	case MESSAGE_STOPPER_ENDED:
		stops_stopper_ended(&sampler->stops, message);
		break;
	case MESSAGE_MAPPING:
		samples_apply(&sampler->samples, message);
		stops_mappings_changed(&sampler->stops, tasks_thread(&sampler->tasks, message));
		break;
	case MESSAGE_FORK:
		events_thread_began(sampler->events, message->tid);
		counter_deltas_restart(&sampler->samples.deltas, message->tid,
				       sampler->events->cpus.count);
		samples_apply(&sampler->samples, message);
		extra_timers_thread_began(&sampler->extra_timers, message);
		break;
	case MESSAGE_EXIT:
		events_thread_ended(sampler->events, message->tid);
		// The timers of a whole machine run on through an exit.
		if (sampler->events->with_kernel && !sampler->events->group &&
		    !subject_is_machine(sampler->subject))
			exits_add(&sampler->exits, &sampler->samples, message);
		samples_apply(&sampler->samples, message);
		break;
	default:
		samples_apply(&sampler->samples, message);
	}
	if (sampler->events->follows_waits)
		waits_follow(&sampler->samples.waits, message);
}

static bool take_messages(struct sampler *sampler, uint64_t timeout_ns)
{
	bool open = inbox_take(sampler->inbox, timeout_ns, &sampler->batch);
	array_for_each (message, &sampler->batch)
		dispatch(sampler, *message);
	if (sampler->events->follows_waits)
		waits_look(&sampler->samples.waits);
	return open;
}

static void let_all_threads_go(struct sampler *sampler)
{
	stops_dismiss_all(&sampler->stops);
	while (sampler->stops.stopped_rows.count) {
		take_messages(sampler, NS_PER_MS);
		stops_tend(&sampler->stops);
	}
}

static struct error *follow(struct sampler *sampler)
{
	uint64_t now_ns = sampler->tasks.start_ns;
	uint64_t tended_ns = now_ns;
	uint64_t flushed_ns = now_ns;
	while (now_ns < sampler->deadline_ns && !subject_is_over(sampler->subject)) {
		uint64_t wait_ns = sampler->exits.exiting.count ? NS_PER_MS : TEND_INTERVAL_NS;
		take_messages(sampler, MIN(sampler->deadline_ns - now_ns, wait_ns));
		exits_tend(&sampler->exits, &sampler->samples, sampler->events->period_ns);
		// A traced thread would get its own Ctrl+Z only after `fg`, and stop again then.
		if (job_stop_is_pending()) {
			let_all_threads_go(sampler);
			extra_timers_close(&sampler->extra_timers);
			job_stop_obey();
			sampler->stops.paused = false;
		}
		now_ns = clock_now_ns();
		if (now_ns - tended_ns >= TEND_INTERVAL_NS) {
			tended_ns = now_ns;
			stops_tend(&sampler->stops);
			extra_timers_tend(&sampler->extra_timers, now_ns);
		}
		if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS) {
			deep_stacks_settle(&sampler->deep, flushed_ns);
			flushed_ns = now_ns;
			struct error *err = session_flush(sampler, now_ns);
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
	while (sampler->deep.copiers && !copiers_dismiss(sampler->deep.copiers))
		take_messages(sampler, 100 * NS_PER_US);
	inbox_close(sampler->inbox);
	while (take_messages(sampler, NS_PER_SECOND))
		continue;
	inbox_free(sampler->inbox);
	extra_timers_close(&sampler->extra_timers);
	free(sampler->batch.items);
	deep_stacks_settle(&sampler->deep, UINT64_MAX);
}

struct error *event_loop_run(struct sampler *sampler)
{
	const struct attachment *attachment = sampler->subject.attachment;
	struct events *events = sampler->events;
	struct samples *samples = &sampler->samples;
	describe_sampling(sampler);
	struct error *err = attachment ? attach_events(attachment, events, sampler->rec) : NULL;
	// A full disk shows now, before the program has done anything.
	if (!err)
		err = writer_flush(sampler->writer);
	if (!err)
		err = inbox_start(events, attachment ? -1 : sampler->subject.child->exit_fd,
				  &sampler->inbox);
	if (err)
		return err;
	thread_prefer_low_latency();
	sampler->deep = (struct deep_stacks){
		events, samples, events->serves_copiers ? copiers_new(events, sampler->inbox) : NULL
	};
	sampler->stops = (struct stops){ events, sampler->inbox, samples };
	// The timers of a whole machine belong to its CPUs, and run on from thread to thread.
	sampler->extra_timers = extra_timers_init(
		events, samples, !events->group && !subject_is_machine(sampler->subject));
	if (events->follows_waits)
		samples->waits = waits_init(&sampler->tasks, &samples->stacks, events->period_ns,
					    events->with_kernel);
	err = session_begin(sampler);
	job_stop_defer();
	if (!err && attachment)
		attach_begin(attachment, events, samples);
	if (!err)
		err = follow(sampler);
	session_stop_clock(sampler);
	wind_down(sampler);
	job_stop_end_deferring();
	if (events->follows_waits)
		waits_end(&samples->waits, sampler->end_ns);
	describe_events_end(sampler);
	session_end(sampler);
	copiers_free(sampler->deep.copiers);
	deep_stacks_release(&sampler->deep);
	free(sampler->exits.exiting.items);
	stops_release(&sampler->stops);
	overflows_release(&sampler->overflows);
	extra_timers_release(&sampler->extra_timers);
	return err;
}
