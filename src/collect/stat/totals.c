#include "collect/stat/totals.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "collect/stat/migrations.h"
#include "collect/stat/slots.h"
#include "collect/stat/usage.h"
#include "pmu/event.h"
#include "recording/writer.h"

struct opened {
	struct counter counter;
	const char *obstacle;
};

struct run {
	const struct totals_request *request;
	struct recording *rec;
	struct counter_totals *totals;
	uint32_t number;
	// One for each event. When attached, there is one such set for each thread.
	ARRAY(struct opened) opened;
	bool is_attached;
	struct slot_counters slots;
	struct migrations migrations;
	const struct rusage *usage; // once a child has ended
	uint64_t wall_ns;
	bool missed_programs;
};

static void close_counters(void *context)
{
	struct run *run = context;
	array_for_each (opened, &run->opened)
		counter_close(&opened->counter);
	run->opened.count = 0;
}

static void run_release(struct run *run)
{
	close_counters(run);
	free(run->opened.items);
	slot_counters_close(&run->slots);
	migrations_close(&run->migrations);
}

static void add_total(struct run *run, const char *name, const char *source,
		      const char *description, struct reading reading)
{
	recording_set_fact_about(run->rec, FACT_DESCRIPTION, name, description);
	array_push(run->totals, (struct counter_total){ recording_intern(run->rec, name),
							recording_intern(run->rec, source),
							run->number, reading });
}

static struct reading for_whole_run(const struct run *run, uint64_t value)
{
	return (struct reading){ value, run->wall_ns, run->wall_ns };
}

static bool wants_migrations(const struct event_choice *event, const struct opened *opened)
{
	return opened->obstacle && event->modes == MODES_ALL && event_is(event, "cpu_migrations");
}

static struct reading read_all_threads(const struct run *run, const struct opened *first)
{
	struct reading sum = { 0 };
	for (size_t i = first - run->opened.items; i < run->opened.count;
	     i += run->request->events->count) {
		struct reading part = counter_read(&run->opened.items[i].counter);
		sum = (struct reading){ sum.value + part.value, sum.enabled_ns + part.enabled_ns,
					sum.running_ns + part.running_ns };
	}
	// If the attached threads never ran, the result is a valid count of 0.
	return run->is_attached && !first->obstacle && !sum.enabled_ns ? for_whole_run(run, 0)
								       : sum;
}

static void add_event(struct run *run, const struct event_choice *event,
		      const struct opened *opened)
{
	uint64_t count;
	if (opened->obstacle && run->usage && usage_count(run->usage, event, &count)) {
		add_total(run, event->name, "rusage", event->description,
			  for_whole_run(run, count));
		return;
	}
	if (wants_migrations(event, opened) && run->migrations.rings.count &&
	    !run->migrations.lost_any && !run->missed_programs) {
		add_total(run, event->name, "switches", event->description,
			  for_whole_run(run, run->migrations.count));
		return;
	}
	struct reading reading = read_all_threads(run, opened);
	add_total(run, event->name, event->is_of_cores ? "pmu" : "kernel", event->description,
		  reading);
	if (!reading.running_ns) {
		recording_set_fact_about(
			run->rec, FACT_OBSTACLE, event->name,
			opened->obstacle
				?: "it never got a counter; the run was too short for its turn, the CPU lacks it, or the program is set-uid");
		return;
	}
	if (!opened->counter.covers_all_cores)
		recording_add_note(run->rec, "%s was counted only on the kind of core that has it.",
				   event->name);
	if (event->modes == MODES_ALL && opened->counter.modes == MODES_USER)
		recording_set_number(run->rec, FACT_USER_MODE_ONLY, true);
}

static void add_slots(struct run *run)
{
	static const struct {
		const char *name, *description;
	} uses[SLOT_USE_COUNT] = {
		[SLOTS_RETIRING] = { "slots_retiring", "Issue slots that did useful work" },
		[SLOTS_BAD_SPECULATION] = { "slots_bad_speculation",
					    "Slots wasted on a wrong guess" },
		[SLOTS_FRONTEND] = { "slots_frontend", "Slots that waited for instructions" },
		[SLOTS_BACKEND] = { "slots_backend", "Slots that waited for data or a unit" },
		[SLOTS_SIBLING] = { "slots_sibling", "Slots left to the core's other thread" },
	};
	struct reading readings[SLOT_USE_COUNT];
	slot_counters_read(&run->slots, readings);
	for (size_t use = 0; use < (run->slots.has_sibling ? SLOT_USE_COUNT : SLOTS_SIBLING);
	     use++) {
		add_total(run, uses[use].name, "pmu", uses[use].description, readings[use]);
		if (!readings[use].running_ns)
			recording_set_fact_about(
				run->rec, FACT_OBSTACLE, uses[use].name,
				"its events take turns on the counters, and the run was too short for that");
	}
	if (!run->slots.covers_all_cores)
		recording_add_note(run->rec,
				   "Slots were counted only on the kinds of core that can.");
}

// The kernel takes all events off a process that execs a set-uid program.
static void check_coverage(struct run *run, const struct child *child)
{
	bool any_opened = false;
	uint64_t followed_ns = 0;
	array_for_each (opened, &run->opened) {
		if (opened->obstacle || !opened->counter.covers_all_cores)
			continue;
		any_opened = true;
		uint64_t enabled_ns = counter_read(&opened->counter).enabled_ns;
		followed_ns = MAX(followed_ns, enabled_ns);
	}
	uint64_t used_ns = child->user_ns + child->kernel_ns;
	run->missed_programs =
		any_opened && used_ns > followed_ns + followed_ns / 4 + 50 * NS_PER_MS;
	if (run->missed_programs)
		recording_add_note(
			run->rec,
			"The events missed much of the CPU time. The kernel lets nobody count a set-uid program.");
}

static void add_resources(struct run *run, const struct child *child)
{
	add_total(run, "user_time", "rusage", "CPU in user mode",
		  for_whole_run(run, child->user_ns));
	add_total(run, "system_time", "rusage", "CPU in the kernel",
		  for_whole_run(run, child->kernel_ns));
	// The kernel keeps a process's peak across its exec.
	uint64_t peak = (uint64_t)child->usage.ru_maxrss * 1024;
	add_total(run, "peak_memory", "rusage",
		  peak > child->memory_before_exec
			  ? "Largest process"
			  : "At most this: a smaller peak cannot be measured",
		  for_whole_run(run, peak));
	describe_exit(run->rec, child);
}

static void add_events(struct run *run)
{
	if (run->request->topdown)
		add_slots(run);
	for (size_t i = 0; i < run->request->events->count; i++)
		add_event(run, &run->request->events->items[i], &run->opened.items[i]);
	add_total(run, "wall_time", "clock", "From start to end", for_whole_run(run, run->wall_ns));
	recording_set_number(run->rec, FACT_RUNS, run->number + 1);
	recording_set_number(run->rec, FACT_WALL_NS, run->wall_ns);
}

// Saves the totals so far to the partial file. This is only for the first run: part of a later run
// would spoil the mean.
static void save_progress(const struct run *run, uint64_t start_ns)
{
	if (!run->request->partial->path)
		return;
	AUTO(recording_drop) struct recording *rec = partial_recording_new(run->rec);
	AUTO_ARRAY struct counter_totals totals = { 0 };
	struct run so_far = *run;
	so_far.rec = rec;
	so_far.totals = &totals;
	so_far.wall_ns = clock_now_ns() - start_ns;
	add_events(&so_far);
	totals_write_partial(run->request, rec, &totals);
}

struct error *totals_of_run(const struct totals_request *request, const struct launch *launch,
			    uint32_t run_number, struct recording *rec, struct counter_totals *out,
			    int *status)
{
	*status = STATUS_OWN_FAILURE;
	AUTO(child_drop) struct child *child = NULL;
	AUTO(run_release) struct run run = { request, rec, out, run_number };
	struct error *err = child_prepare(launch, &child);
	if (!err && request->topdown)
		err = slot_counters_open(request->machine, child->pid, &run.slots);
	if (err)
		return err;
	array_for_each (event, request->events) {
		struct opened opened;
		opened.obstacle =
			counter_open(request->machine, event, child->pid, &opened.counter);
		array_push(&run.opened, opened);
		if (wants_migrations(event, &opened) && !run.migrations.rings.count)
			migrations_open(&run.migrations, child);
	}

	uint64_t start_ns = clock_now_ns();
	err = child_start(child);
	uint64_t wait_ns = run_number ? FLUSH_INTERVAL_NS : FIRST_FLUSH_NS;
	while (!err && !migrations_follow(&run.migrations, child, wait_ns)) {
		wait_ns = FLUSH_INTERVAL_NS;
		if (run_number)
			totals_write_partial(request, rec, out);
		else
			save_progress(&run, start_ns);
	}
	run.usage = &child->usage;
	run.wall_ns = MAX(child->end_ns - start_ns, 1);
	*status = child->status;
	if (err)
		return err;

	check_coverage(&run, child);
	add_events(&run);
	add_resources(&run, child);
	return NULL;
}

// Returns 0 or an errno.
static int try_counting(pid_t tid)
{
	struct perf_event_attr attributes = cpu_clock_attributes(0);
	AUTO(fd_close) int fd = perf_event_open(&attributes, tid, -1);
	return fd < 0 ? errno : 0;
}

static int open_thread(void *context, pid_t tid)
{
	struct run *run = context;
	size_t first = run->opened.count;
	array_for_each (event, run->request->events) {
		struct opened opened;
		opened.obstacle = counter_open(run->request->machine, event, tid, &opened.counter);
		array_push(&run->opened, opened);
	}
	// An event's obstacle is reported for all threads, so drop this thread's events if it
	// cannot be counted at all, as when it has ended.
	int os_code = try_counting(tid);
	while (os_code && run->opened.count > first)
		counter_close(&run->opened.items[--run->opened.count].counter);
	return os_code;
}

static void control_counters(const struct run *run, unsigned long request)
{
	array_for_each (opened, &run->opened)
		for (size_t i = 0; i < opened->counter.fd_count; i++)
			ioctl(opened->counter.fds[i], request, 0);
}

struct error *totals_of_attachment(const struct totals_request *request,
				   const struct attachment *attachment, uint64_t duration_ns,
				   struct recording *rec, struct counter_totals *out)
{
	int os_code = try_counting(0);
	if (os_code)
		return error_advise(error_os(os_code, "cannot attach"), "%s",
				    counter_obstacle(request->machine, &(struct event_choice){ 0 },
						     MODES_USER, os_code));
	AUTO(run_release) struct run run = { request, rec, out, .is_attached = true };
	bool may_lack_some;
	struct error *err = attachment_cover(
		attachment, (struct thread_opener){ open_thread, close_counters, &run },
		&may_lack_some);
	if (err)
		return err;
	if (may_lack_some)
		recording_add_note(rec, MAY_LACK_THREADS_NOTE);
	uint64_t start_ns = clock_now_ns();
	uint64_t end_ns = duration_ns ? start_ns + duration_ns : UINT64_MAX;
	control_counters(&run, PERF_EVENT_IOC_ENABLE);
	for (uint64_t now_ns, saved_ns = start_ns;
	     (now_ns = clock_now_ns()) < end_ns && !attachment_is_over(attachment);) {
		usleep(MIN(end_ns - now_ns, 10 * NS_PER_MS) / NS_PER_US);
		if (now_ns - saved_ns >= FLUSH_INTERVAL_NS) {
			saved_ns = now_ns;
			save_progress(&run, start_ns);
		}
	}
	control_counters(&run, PERF_EVENT_IOC_DISABLE);
	run.wall_ns = MAX(clock_now_ns() - start_ns, 1);
	add_events(&run);
	return NULL;
}

struct error *totals_write(struct recording *rec, const struct counter_totals *totals,
			   struct output *out)
{
	recording_add_fact(rec, FACT_KIND, "stat");
	recording_add_fact(rec, FACT_METRIC, "");
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	array_for_each (total, totals)
		writer_add_event(writer, STREAM_COUNTERS,
				 (uint64_t[]){ total->name, total->source, total->run,
					       total->reading.value, total->reading.enabled_ns,
					       total->reading.running_ns });
	return writer_finish(writer);
}

struct totals_so_far {
	const struct recording *rec;
	const struct counter_totals *totals;
};

static struct error *write_totals_so_far(void *context, struct output *out)
{
	const struct totals_so_far *so_far = context;
	AUTO(recording_drop) struct recording *copy = partial_recording_new(so_far->rec);
	recording_add_note(copy, "sear did not get to the end. These are the totals until then.");
	return totals_write(copy, so_far->totals, out);
}

void totals_write_partial(const struct totals_request *request, const struct recording *rec,
			  const struct counter_totals *totals)
{
	partial_file_replace(request->partial, write_totals_so_far,
			     &(struct totals_so_far){ rec, totals });
}
