#include "collect/sample/stops/poller.h"

#include "base/clock.h"
#include "base/thread.h"
#include "collect/common/run_facts.h"
#include "collect/sample/shared/snapshot.h"
#include "collect/sample/shared/unsampled.h"
#include "process/family.h"
#include "process/job_stop.h"
#include "process/ptrace_stop.h"

// A thread that has slept this long is looked at less often.
#define IDLE_NS NS_PER_SECOND
#define IDLE_LOOK_NS (20 * NS_PER_MS)
#define MAX_REST_NS (20 * NS_PER_MS)
#define LAST_STOPS_NS NS_PER_SECOND

// A thread runs this many times as long as it was stopped, on average, before its next stop.
enum { RUN_PER_STOP = 5, COST_SMOOTHING = 16 };

struct thread_times {
	uint64_t cpu_ns, queued_ns;
};

struct cpu_split {
	uint64_t user_ns, kernel_ns;
};

struct polled_thread {
	struct task_moment at;
	struct thread_times seen;
	struct cpu_split counted; // what its samples stand for, and what came before the recording
	uint64_t asked_ns, active_ns;
	uint64_t mean_cost_ns, rest_until_ns;
	bool is_queued, is_stopping, is_present;
	struct ptrace_stop stop;
};

struct poller {
	const struct polling *polling;
	bool stops;
	struct family family;
	ARRAY(struct polled_thread) threads;
	struct snapshots snapshots;
	uint64_t cpu_ns;
	struct error *err;
};

static void members_of(struct subject subject, struct pid_list *out)
{
	if (subject.child)
		array_push(out, subject.child->pid);
	else
		array_for_each (pid, &subject.attachment->pids)
			array_push(out, *pid);
}

struct error *poller_check(struct subject subject)
{
	AUTO_ARRAY struct pid_list pids = { 0 };
	members_of(subject, &pids);
	array_for_each (pid, &pids) {
		struct process_status status;
		if (process_status_read(*pid, &status) && status.tracer)
			return error_new("process %d is traced by process %d already", *pid,
					 status.tracer);
		int os_code = tracee_try(*pid);
		if (os_code)
			return error_os(os_code, "cannot trace process %d", *pid);
	}
	return NULL;
}

// While a thread runs, the kernel's figures lag by up to a tick; at a stop they are exact.
static struct thread_times times_of(pid_t tid)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/schedstat", tid, tid);
	AUTO_BUFFER struct buffer text = { 0 };
	struct thread_stat stat;
	if (buffer_read_file(&text, path) != 0)
		return (struct thread_times){ thread_stat_read(tid, &stat)
						      ? stat.user_ns + stat.kernel_ns
						      : 0 };
	char *rest;
	uint64_t cpu_ns = strtoull(buffer_text(&text), &rest, 10);
	return (struct thread_times){ cpu_ns, strtoull(rest, NULL, 10) };
}

// The kernel knows the sum exactly, and the parts in coarse ticks.
static struct cpu_split split_time(uint64_t cpu_ns, const struct thread_stat *stat)
{
	uint64_t kernel_ns =
		arch_host()->syscall.tracer_can_restart ? MIN(stat->kernel_ns, cpu_ns) : 0;
	return (struct cpu_split){ cpu_ns - kernel_ns, kernel_ns };
}

static void renew_threads(struct poller *poller, bool is_first)
{
	AUTO(map_release) struct map index_by_tid = { 0 };
	for (size_t i = 0; i < poller->threads.count; i++) {
		*map_slot(&index_by_tid, poller->threads.items[i].at.tid) = i + 1;
		poller->threads.items[i].is_present = false;
	}
	array_for_each (found, &poller->family.threads) {
		uint32_t index = map_get(&index_by_tid, found->tid);
		if (index) {
			poller->threads.items[index - 1].is_present = true;
			continue;
		}
		struct polled_thread thread = { { found->pid, found->tid },
						.active_ns = clock_now_ns(),
						.is_present = true };
		struct thread_stat stat;
		if (is_first && !poller->polling->subject.child &&
		    thread_stat_read(found->tid, &stat)) {
			thread.seen = times_of(found->tid);
			thread.counted = split_time(thread.seen.cpu_ns, &stat);
		}
		array_push(&poller->threads, thread);
	}
	size_t kept = 0;
	array_for_each (thread, &poller->threads) {
		if (thread->is_present || thread->is_stopping)
			poller->threads.items[kept++] = *thread;
		else if (thread->at.time_ns)
			tasks_exit(poller->polling->samples->tasks, thread->at);
	}
	poller->threads.count = kept;
}

// LeakSanitizer's last check starts a child that traces all threads, and fails if we hold one.
static bool may_be_checking_leaks(struct poller *poller, pid_t pid)
{
	struct tasks *tasks = poller->polling->samples->tasks;
	uint32_t row = map_get(&tasks->process_by_pid, pid);
	if (!row || !address_space_has_leak_checker(&tasks->processes.items[row].space))
		return false;
	AUTO_BUFFER struct buffer children = { 0 };
	array_for_each (thread, &poller->threads) {
		AUTO_FREE char *path =
			string_format("/proc/%d/task/%d/children", pid, thread->at.tid);
		if (thread->at.pid == pid)
			buffer_read_file(&children, path);
	}
	return children.count;
}

static void see(struct poller *poller, struct polled_thread *thread, struct thread_times times)
{
	if (times.cpu_ns < thread->seen.cpu_ns) // it has ended
		return;
	poller->cpu_ns += times.cpu_ns - thread->seen.cpu_ns;
	thread->seen = times;
}

static void ask(struct poller *poller, struct polled_thread *thread, uint64_t now_ns)
{
	if (thread->is_stopping || now_ns < thread->rest_until_ns)
		return;
	struct thread_times times = times_of(thread->at.tid);
	bool has_run = times.cpu_ns != thread->seen.cpu_ns;
	see(poller, thread, times);
	thread->active_ns = has_run ? now_ns : thread->active_ns;
	thread->is_queued &= !has_run;
	if (now_ns - thread->active_ns > IDLE_NS)
		thread->rest_until_ns = now_ns + IDLE_LOOK_NS;
	struct thread_stat stat;
	if (thread->is_queued || !thread_stat_read(thread->at.tid, &stat) || stat.state != 'R' ||
	    may_be_checking_leaks(poller, thread->at.pid))
		return;
	thread->asked_ns = now_ns;
	thread->is_stopping = ptrace_stop_begin(&thread->stop, thread->at.tid) == 0;
}

// Threads queue for a CPU at the end of system calls, however short, so stops find them there far
// too often. Such a stop therefore gets only time in the kernel, and any other only time in user
// mode.
static uint64_t take_periods(struct polled_thread *thread, struct cpu_split used, bool in_call,
			     uint64_t period_ns)
{
	struct cpu_split *counted = &thread->counted;
	uint64_t *part_ns = in_call ? &counted->kernel_ns : &counted->user_ns;
	int64_t owed_ns = (int64_t)((in_call ? used.kernel_ns : used.user_ns) - *part_ns);
	int64_t all_owed_ns =
		(int64_t)(used.user_ns + used.kernel_ns - counted->user_ns - counted->kernel_ns);
	uint64_t periods = MAX(MIN(owed_ns, all_owed_ns), 0) / period_ns;
	*part_ns += periods * period_ns;
	return periods;
}

static void take_sample(struct poller *poller, struct polled_thread *thread)
{
	const struct polling *polling = poller->polling;
	uint64_t start_ns = clock_now_ns();
	struct thread_times times = times_of(thread->at.tid);
	// One that had long been queued is not asked again until it has run.
	thread->is_queued = times.queued_ns - thread->seen.queued_ns > start_ns - thread->asked_ns;
	see(poller, thread, times);
	enum ptrace_stop_finding finding = ptrace_stop_look(&thread->stop);
	struct thread_stat stat;
	struct registers registers;
	if (finding == FOUND_FALLING_ASLEEP ||
	    !tracee_registers(&thread->stop.tracee, &registers) ||
	    !thread_stat_read(thread->at.tid, &stat))
		return;
	uint64_t weight = take_periods(thread, split_time(times.cpu_ns, &stat),
				       finding == FOUND_IN_CALL, polling->period_ns);
	if (!weight)
		return;
	thread->at.time_ns = start_ns;
	uint32_t row =
		snapshots_walk(&poller->snapshots, polling->samples, thread->at, &stat, &registers);
	samples_write_walk(polling->samples, row, start_ns, weight);
}

static void count_time(struct poller *poller, struct polled_thread *thread, uint64_t now_ns)
{
	const struct polling *polling = poller->polling;
	see(poller, thread, times_of(thread->at.tid));
	struct cpu_split *counted = &thread->counted;
	uint64_t periods =
		(thread->seen.cpu_ns - counted->user_ns - counted->kernel_ns) / polling->period_ns;
	struct thread_stat stat;
	if (!periods || !thread_stat_read(thread->at.tid, &stat))
		return;
	counted->user_ns += periods * polling->period_ns;
	thread->at.time_ns = now_ns;
	unsampled_add(polling->samples,
		      snapshots_catch_up(&poller->snapshots, polling->samples, thread->at, &stat),
		      tasks_since_start(polling->samples->tasks, now_ns), periods);
}

// On a busy machine most of a stop passes before we notice it.
static void plan_rest(struct polled_thread *thread, uint64_t queued_ns, uint64_t period_ns)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t held_ns = now_ns - MIN(thread->asked_ns + queued_ns, now_ns);
	// One slow stop alone has loaded a file, or was preempted.
	uint64_t cost_ns = MIN(held_ns, 4 * thread->mean_cost_ns + period_ns);
	thread->mean_cost_ns =
		(thread->mean_cost_ns * (COST_SMOOTHING - 1) + cost_ns) / COST_SMOOTHING;
	thread->rest_until_ns = now_ns + MIN(thread->mean_cost_ns * RUN_PER_STOP, MAX_REST_NS);
}

static struct polled_thread *stopping_thread(struct poller *poller, pid_t tid,
					     enum tracee_event event)
{
	struct polled_thread *found = NULL;
	array_for_each (thread, &poller->threads) {
		if (!thread->is_stopping)
			continue;
		if (thread->at.tid == tid)
			return thread;
		if (event == TRACEE_EXEC && thread->at.pid == tid)
			found = thread;
	}
	return found;
}

static void take_stops(struct poller *poller)
{
	const struct child *child = poller->polling->subject.child;
	enum tracee_event event;
	siginfo_t signal;
	for (pid_t tid; (tid = ptrace_stop_next(child ? child->pid : 0, &event, &signal));) {
		struct polled_thread stray = { .stop.tracee.arch = arch_host() };
		struct polled_thread *thread = stopping_thread(poller, tid, event) ?: &stray;
		thread->stop.tracee.tid = tid;
		thread->stop.tracee.signal = signal;
		if (thread->is_stopping && !thread->stop.is_writing && event == TRACEE_CONTINUED) {
			uint64_t queued_ns = thread->seen.queued_ns;
			take_sample(poller, thread);
			plan_rest(thread, thread->seen.queued_ns - queued_ns,
				  poller->polling->period_ns);
		}
		if (ptrace_stop_end(&thread->stop, event))
			thread->is_stopping = false;
	}
}

static void take_stops_until(struct poller *poller, uint64_t end_ns)
{
	sigset_t stops;
	sigemptyset(&stops);
	sigaddset(&stops, SIGCHLD);
	take_stops(poller);
	for (uint64_t now_ns; (now_ns = clock_now_ns()) < end_ns; take_stops(poller)) {
		struct timespec wait = timespec_from_ns(end_ns - now_ns);
		sigtimedwait(&stops, NULL, &wait);
	}
}

static void finish_stops(struct poller *poller)
{
	const struct child *child = poller->polling->subject.child;
	for (uint64_t end_ns = clock_now_ns() + LAST_STOPS_NS; clock_now_ns() < end_ns;) {
		size_t left = 0;
		array_for_each (thread, &poller->threads) {
			if (!thread->is_stopping ||
			    (child && child->ended && thread->at.pid == child->pid))
				continue;
			ptrace_stop_hurry(&thread->stop);
			left++;
		}
		if (!left)
			return;
		take_stops_until(poller, clock_now_ns() + NS_PER_MS);
	}
}

static void *poll_threads(void *context)
{
	struct poller *poller = context;
	const struct polling *polling = poller->polling;
	thread_prefer_low_latency();
	uint64_t deadline_ns = polling->deadline_ns;
	uint64_t flushed_ns = polling->samples->tasks->start_ns;
	unsigned seed = 1;
	for (uint64_t now_ns; !poller->err && (now_ns = clock_now_ns()) < deadline_ns &&
			      !subject_is_over(polling->subject);) {
		bool is_first = !poller->family.looked_ns;
		if (family_look(&poller->family))
			renew_threads(poller, is_first);
		array_for_each (thread, &poller->threads) {
			if (!poller->stops) {
				count_time(poller, thread, now_ns);
				continue;
			}
			ask(poller, thread, now_ns);
			take_stops(poller);
		}
		// Each gap varies by chance, so that stops cannot keep step with a loop of the
		// program.
		uint64_t gap_ns = polling->period_ns / 2 +
				  (uint64_t)((double)polling->period_ns * rand_r(&seed) / RAND_MAX);
		gap_ns = poller->stops ? gap_ns : IDLE_LOOK_NS;
		take_stops_until(poller, MIN(now_ns + gap_ns, deadline_ns));
		if (job_stop_is_pending()) {
			finish_stops(poller);
			job_stop_obey();
		}
		if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS)
			poller->err = polling->flush(polling->context, flushed_ns = now_ns);
	}
	finish_stops(poller);
	return NULL;
}

struct error *poller_run(const struct polling *polling, bool stops)
{
	struct poller poller = { polling, stops };
	members_of(polling->subject, &poller.family.members);
	sigset_t child_signal;
	sigset_t mask;
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_signal, &mask);
	signal(SIGCHLD, SIG_DFL);
	pthread_t thread;
	int os_code = thread_start(&thread, poll_threads, &poller);
	if (!os_code)
		pthread_join(thread, NULL);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	struct recording *rec = polling->samples->tasks->rec;
	recording_set_number(rec, FACT_CPU_NS, poller.cpu_ns);
	family_release(&poller.family);
	free(poller.threads.items);
	snapshots_release(&poller.snapshots);
	return os_code ? error_os(os_code, "cannot start the thread that samples") : poller.err;
}
