#include "collect/sample/ticks/ticks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/environment.h"
#include "base/futex.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/common/run_facts.h"
#include "collect/sample/shared/snapshot.h"
#include "collect/sample/ticks/preload_check.h"
#include "process/installed.h"
#include "process/lifeline.h"
#include "process/proc.h"
#include "wire/sampler.h"

#define NAP_NS (5 * NS_PER_MS)
#define TEND_INTERVAL_NS (100 * NS_PER_MS)

enum { MAX_NAMED_PROGRAMS = 5 };

_Static_assert((int)SAMPLER_REGISTERS == (int)ARCH_MAX_REGISTERS, "registers are copied whole");

struct ticks {
	int memory_fd, runtime_fd;
	struct sampler_control *control;
	struct snapshots snapshots;
	ARRAY(uint32_t) live_threads; // rows
	size_t listed_threads;
	size_t named_programs;
};

static struct error *find_runtime(struct ticks *ticks)
{
	AUTO_FREE char *path = NULL;
	struct error *err = installed_file_find("libsear-sampler.so", &path);
	if (err)
		return err;
	char *out = ticks->control->runtime_path;
	// LD_PRELOAD has no way to quote these.
	if (strpbrk(path, " :$") || strlen(path) >= SAMPLER_PATH_SIZE) {
		ticks->runtime_fd = open(path, O_RDONLY | O_CLOEXEC);
		snprintf(out, SAMPLER_PATH_SIZE, "/proc/%d/fd/%d", getpid(), ticks->runtime_fd);
	} else {
		snprintf(out, SAMPLER_PATH_SIZE, "%s", path);
	}
	return access(out, R_OK) == 0 ? NULL : error_os(errno, "cannot read %s", path);
}

struct error *ticks_new(uint64_t period_ns, struct ticks **out)
{
	struct ticks *ticks = *out = NEW(struct ticks);
	*ticks = (struct ticks){ memfd_create("sear-sampler", MFD_CLOEXEC), -1 };
	struct stat proc;
	void *memory = ticks->memory_fd < 0 || stat("/proc/self", &proc) != 0 ||
				       ftruncate(ticks->memory_fd, sizeof(*ticks->control)) != 0
			       ? MAP_FAILED
			       : mmap(NULL, sizeof(*ticks->control), PROT_READ | PROT_WRITE,
				      MAP_SHARED, ticks->memory_fd, 0);
	if (memory == MAP_FAILED)
		return error_advise(error_os(errno, "cannot make the memory for the samples"),
				    "mount /proc, and lift the limits that ulimit -f and -v show");
	struct sampler_control *control = ticks->control = memory;
	control->version = SAMPLER_WIRE_VERSION;
	control->heartbeat = 1;
	control->period_ns = period_ns;
	control->proc_device = proc.st_dev;
	snprintf(control->memory_path, sizeof(control->memory_path), "/proc/%d/fd/%d", getpid(),
		 ticks->memory_fd);
	lifeline_hold(&control->lifeline);
	return find_runtime(ticks);
}

// Runs in the child. The two variables come last, and leave the program's own LD_PRELOAD in place.
static int run_with_runtime(const void *context, const char *path, char *const *command)
{
	struct sampler_control *control = ((const struct ticks *)context)->control;
	char first[sizeof(control->requests->launch.first_library)];
	control->first_obstacle = find_obstacle_to_entry(getpid(), path, first, sizeof(first));
	const char *theirs = environment_value("LD_PRELOAD");
	AUTO_FREE char *preload =
		string_format("LD_PRELOAD=%s:%s:%s", theirs ?: "", first, control->runtime_path);
	AUTO_FREE char *memory = string_format(SAMPLER_VARIABLE "=%s", control->memory_path);
	AUTO_ARRAY ARRAY(char *) variables = { 0 };
	for (char **variable = environ; *variable; variable++)
		array_push(&variables, *variable);
	if (!control->first_obstacle && !getenv(SAMPLER_LISTING_VARIABLE)) {
		array_push(&variables, preload);
		array_push(&variables, memory);
	}
	array_push(&variables, NULL);
	execve(path, command, variables.items);
	return errno;
}

struct launch ticks_launch(const struct ticks *ticks, const struct launch *launch)
{
	struct launch with_runtime = *launch;
	with_runtime.run_instead = run_with_runtime;
	with_runtime.context = ticks;
	return with_runtime;
}

static void note_obstacle(struct ticks *ticks, struct recording *rec, const char *path,
			  enum obstacle obstacle)
{
	size_t facts = rec->facts.count;
	if (obstacle_text(obstacle) && ticks->named_programs < MAX_NAMED_PROGRAMS)
		recording_add_note(
			rec,
			"%s %s, so it and its children have no samples. --stacks exact takes them by stopping it, which can disturb its system calls.",
			path_base_name(path), obstacle_text(obstacle));
	ticks->named_programs += rec->facts.count - facts;
}

static bool change_state(struct sampler_request *request, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&request->state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

// False if the thread has given up waiting, and so may have run while we looked at it.
static bool answer(struct sampler_request *request)
{
	bool has_waited = change_state(request, SAMPLER_ASKED, SAMPLER_ANSWERED);
	if (has_waited)
		futex_wake_all(&request->state);
	return has_waited;
}

static void answer_launch(struct ticks *ticks, struct recording *rec,
			  struct sampler_request *request)
{
	char path[PATH_MAX] = { 0 };
	process_read(request->tid, request->launch.path, path, sizeof(path) - 1);
	char first[sizeof(request->launch.first_library)] = { 0 };
	enum obstacle obstacle = find_obstacle_to_entry(request->tid, path, first, sizeof(first));
	memcpy(request->launch.first_library, first, sizeof(first));
	request->launch.can_enter = !obstacle;
	answer(request);
	note_obstacle(ticks, rec, path, obstacle);
}

static void answer_sample(struct ticks *ticks, struct samples *samples,
			  struct sampler_request *request)
{
	struct task_moment at = { request->pid, request->tid, clock_now_ns() };
	struct registers registers;
	memcpy(registers.value, request->sample.registers, sizeof(registers.value));
	uint32_t weight = request->sample.periods;
	struct thread_stat stat;
	uint32_t row = thread_stat_read(at.tid, &stat)
			       ? snapshots_walk(&ticks->snapshots, samples, at, &stat, &registers)
			       : 0;
	if (!answer(request) || !row)
		return;
	samples_write_walk(samples, row, at.time_ns, weight);
	// The kernel hides the addresses of a process from those who may not read it.
	if (!stat.stack_start)
		recording_add_note(
			samples->tasks->rec,
			"Stacks are cut and nameless in processes that sear may not read, as after a change of user.");
}

static void answer_all(struct ticks *ticks, struct samples *samples)
{
	struct sampler_control *control = ticks->control;
	__atomic_store_n(&control->doorbell, 0, __ATOMIC_SEQ_CST);
	uint32_t used = __atomic_load_n(&control->used_requests, __ATOMIC_SEQ_CST);
	for (uint32_t i = 0; i < MIN(used, (uint32_t)SAMPLER_REQUESTS); i++) {
		struct sampler_request *request = &control->requests[i];
		uint32_t state = __atomic_load_n(&request->state, __ATOMIC_SEQ_CST);
		if (state == SAMPLER_WITHDRAWN)
			change_state(request, state, SAMPLER_FREE);
		else if (state == SAMPLER_ASKED && request->kind == SAMPLER_LAUNCH)
			answer_launch(ticks, samples->tasks->rec, request);
		else if (state == SAMPLER_ASKED)
			answer_sample(ticks, samples, request);
		__atomic_fetch_add(&control->heartbeat, state == SAMPLER_ASKED, __ATOMIC_RELEASE);
	}
	__atomic_fetch_add(&control->heartbeat, 1, __ATOMIC_RELEASE);
}

static bool has_ended(pid_t tid)
{
	struct thread_stat stat;
	return !thread_stat_read(tid, &stat) || stat.state == 'Z';
}

// Nothing tells of a thread's end, so we look.
static void tend(struct ticks *ticks, struct tasks *tasks, uint64_t now_ns)
{
	const struct recording *rec = tasks->rec;
	while (++ticks->listed_threads < rec->threads.count)
		array_push(&ticks->live_threads, ticks->listed_threads);
	ticks->listed_threads--;
	size_t kept = 0;
	array_for_each (row, &ticks->live_threads) {
		const struct thread *thread = &rec->threads.items[*row];
		if (!thread->end_ns && has_ended((pid_t)thread->tid))
			tasks_exit(tasks, (struct task_moment){ 0, (pid_t)thread->tid, now_ns });
		if (!thread->end_ns)
			ticks->live_threads.items[kept++] = *row;
	}
	ticks->live_threads.count = kept;

	// A thread that is killed while it waits cannot free its request.
	for (size_t i = 0; i < SAMPLER_REQUESTS; i++) {
		struct sampler_request *request = &ticks->control->requests[i];
		if (__atomic_load_n(&request->state, __ATOMIC_ACQUIRE) == SAMPLER_ANSWERED &&
		    has_ended(request->tid))
			change_state(request, SAMPLER_ANSWERED, SAMPLER_FREE);
	}
}

struct error *ticks_run(struct ticks *ticks, const struct polling *polling)
{
	struct sampler_control *control = ticks->control;
	struct tasks *tasks = polling->samples->tasks;
	note_obstacle(ticks, tasks->rec, polling->subject.child->command[0],
		      control->first_obstacle);
	thread_prefer_low_latency();
	struct error *err = NULL;
	uint64_t tended_ns = tasks->start_ns;
	uint64_t flushed_ns = tasks->start_ns;
	for (uint64_t now_ns; !err && (now_ns = clock_now_ns()) < polling->deadline_ns &&
			      !subject_is_over(polling->subject);) {
		if (now_ns - tended_ns >= TEND_INTERVAL_NS)
			tend(ticks, tasks, tended_ns = now_ns);
		if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS)
			err = polling->flush(polling->context, flushed_ns = now_ns);
		futex_wait(&control->doorbell, 0, MIN(NAP_NS, polling->deadline_ns - now_ns));
		answer_all(ticks, polling->samples);
	}
	__atomic_store_n(&control->closed, 1, __ATOMIC_SEQ_CST);
	tend(ticks, tasks, clock_now_ns());
	return err;
}

uint64_t ticks_lost_periods(const struct ticks *ticks)
{
	return __atomic_load_n(&ticks->control->lost_periods, __ATOMIC_RELAXED);
}

void ticks_free(struct ticks *ticks)
{
	if (!ticks)
		return;
	if (ticks->control) {
		ticks->control->closed = 1;
		lifeline_release();
		munmap(ticks->control, sizeof(*ticks->control));
	}
	fd_close(&ticks->memory_fd);
	fd_close(&ticks->runtime_fd);
	snapshots_release(&ticks->snapshots);
	free(ticks->live_threads.items);
	free(ticks);
}
