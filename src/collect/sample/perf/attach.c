#include "collect/sample/perf/attach.h"

#include "base/clock.h"
#include "collect/sample/shared/snapshot.h"

static int open_thread(void *events, pid_t tid)
{
	return events_attach(events, tid);
}

static void close_threads(void *events)
{
	events_detach_all(events);
}

struct error *attach_events(const struct attachment *attachment, struct events *events,
			    struct recording *rec)
{
	if (!attachment->pids.count) {
		int os_code = events_attach(events, -1);
		return os_code ? error_advise(
					 error_os(os_code, "cannot sample the whole machine"),
					 "run as root, or allow it with: sudo sysctl kernel.perf_event_paranoid=0")
			       : NULL;
	}
	bool may_lack_some;
	struct error *err = attachment_cover(
		attachment, (struct thread_opener){ open_thread, close_threads, events },
		&may_lack_some);
	if (!err && may_lack_some)
		recording_add_note(rec, MAY_LACK_THREADS_NOTE);
	return err;
}

static void take_in(struct samples *samples, pid_t pid)
{
	AUTO_ARRAY struct pid_list threads = { 0 };
	list_threads(pid, &threads);
	if (!threads.count)
		return;
	struct task_moment at = { pid, pid, samples->tasks->start_ns };
	snapshot_process(samples, at);
	uint64_t digest = 0;
	array_for_each (tid, &threads) {
		at.tid = *tid;
		uint32_t row = snapshot_thread(samples, at);
		struct thread_stat stat;
		if (!thread_stat_read(*tid, &stat) || stat.state == 'Z')
			continue;
		if (!digest)
			snapshot_mappings(samples,
					  (struct task_moment){ pid, *tid, clock_now_ns() },
					  &digest);
		if (samples->waits.period_ns)
			waits_meet(&samples->waits, *tid, row);
	}
}

void attach_begin(const struct attachment *attachment, struct events *events,
		  struct samples *samples)
{
	events_enable_attached(events);
	AUTO_ARRAY struct pid_list all = { 0 };
	if (!attachment->pids.count)
		list_processes(&all);
	const struct pid_list *pids = all.count ? &all : &attachment->pids;
	array_for_each (pid, pids)
		take_in(samples, *pid);
}
