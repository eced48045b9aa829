#include "roofs/trials.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/thread.h"

enum {
	MIN_TURNS = 2,
	PAGE = 4096,
	// The work between two looks at the clock, which take about a thousandth of its time.
	STEP_ROUNDS = 2048,
	STEP_BYTES = 1 << 20,
};

#define TOTAL_NS (1300 * NS_PER_MS)
#define WARM_UP_NS NS_PER_MS
#define SLICE_NS NS_PER_MS
// Long enough that the caches cannot hide many stores.
#define MEMORY_WARM_UP_NS (4 * NS_PER_MS)
#define MEMORY_SLICE_NS (6 * NS_PER_MS)

struct worker {
	struct team *team;
	pthread_t thread;
	int cpu; // -1 leaves the choice to the scheduler
	char *memory;
	size_t position; // in each stream, for a trial that goes through all of `memory`

	uint64_t start_ns, end_ns, cpu_ns;
	double work;
};

struct team {
	struct trials *trials;
	struct worker *workers;
	uint32_t count;
	size_t memory;
	pthread_mutex_t gate; // held until all threads exist
	bool has_failed;
	pthread_barrier_t barrier;

	// Changed by one thread, between two barriers.
	size_t slices;
	struct trial *trial; // NULL at the end
	size_t offset;	     // of the trial's working set in each worker's memory
	uint64_t first_ns, begin_ns, end_ns;
};

static size_t room_for(const struct trial *trial)
{
	return (trial->working_set / PAGE + 4) * PAGE;
}

// The streams lie whole pages apart, so that the CPU mistakes no load for one that depends on an
// earlier store (4K aliasing).
static struct streams streams_of(const struct trial *trial, char *memory, size_t size)
{
	size_t stride = (size + PAGE - 1) / PAGE * PAGE;
	return (struct streams){ memory, memory + stride,
				 memory + (trial->in_place ? 1 : 2) * stride, size };
}

// Returns the flops or bytes.
static double take_step(struct worker *worker, const struct trial *trial)
{
	const struct peak_kernel *peak = trial->peak;
	if (peak) {
		peak->run(STEP_ROUNDS);
		return (double)STEP_ROUNDS * peak_kernel_flops(peak);
	}
	struct streams streams;
	uint64_t rounds = 1;
	if (trial->working_set) {
		size_t size = trial->working_set / (trial->stores && !trial->in_place ? 3 : 2);
		size = MAX(size / KERNEL_GRANULE, 1) * KERNEL_GRANULE;
		streams = streams_of(trial, worker->memory + worker->team->offset, size);
		rounds = MAX(STEP_BYTES / size, 1);
	} else {
		size_t size = worker->team->memory / 3 / PAGE * PAGE;
		streams = streams_of(trial, worker->memory + worker->position, size);
		streams.size = MIN(size - worker->position, STEP_BYTES);
		worker->position = (worker->position + streams.size) % size;
	}
	trial->stream(streams, rounds);
	return (double)(rounds * streams.size * (trial->stores ? 3 : 2));
}

static void run_slice(struct worker *worker)
{
	const struct team *team = worker->team;
	for (int steps = 0; steps < 2 || clock_now_ns() < team->begin_ns; steps++)
		take_step(worker, team->trial);
	uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	worker->start_ns = clock_now_ns();
	// A thread on its own has nobody to keep in step with.
	uint64_t end_ns = team->end_ns + (team->count == 1 ? worker->start_ns - team->begin_ns : 0);
	worker->work = 0;
	do {
		worker->work += take_step(worker, team->trial);
		worker->end_ns = clock_now_ns();
	} while (worker->end_ns < end_ns);
	worker->cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

static void judge_slice(struct team *team)
{
	uint64_t start_ns = UINT64_MAX, end_ns = 0, cpu_ns = 0;
	double work = 0;
	for (struct worker *worker = team->workers; worker < team->workers + team->count;
	     worker++) {
		start_ns = MIN(start_ns, worker->start_ns);
		end_ns = MAX(end_ns, worker->end_ns);
		cpu_ns += worker->cpu_ns;
		work += worker->work;
	}
	double wall_ns = (double)MAX(end_ns - start_ns, 1), rate = work / wall_ns * NS_PER_SECOND;
	if (rate > team->trial->rate) {
		team->trial->rate = rate;
		team->trial->interrupted = (double)cpu_ns < 0.9 * wall_ns * team->count;
	}
}

static void plan_slice(struct team *team)
{
	uint64_t now = clock_now_ns();
	size_t count = team->trials->count;
	team->first_ns = team->first_ns ?: now;
	if (team->slices >= MIN_TURNS * count && now - team->first_ns > TOTAL_NS) {
		team->trial = NULL;
		return;
	}
	size_t turn = team->slices / count;
	team->trial = &team->trials->items[team->slices++ % count];
	// A cache's speed depends on which physical pages hold the data, so each turn takes others.
	size_t room = room_for(team->trial);
	team->offset = turn % (team->memory / room) * room;
	bool in_memory = !team->trial->peak && !team->trial->working_set;
	team->begin_ns = now + (in_memory ? MEMORY_WARM_UP_NS : WARM_UP_NS);
	team->end_ns = team->begin_ns + (in_memory ? MEMORY_SLICE_NS : SLICE_NS);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct team *team = worker->team;
	pthread_mutex_lock(&team->gate);
	pthread_mutex_unlock(&team->gate);
	if (team->has_failed)
		return NULL;
	if (worker->cpu >= 0) {
		cpu_set_t only = { 0 };
		CPU_SET(worker->cpu, &only);
		sched_setaffinity(0, sizeof(only), &only);
	}
	// The first touch puts the pages on this CPU's NUMA node. The fill is not zero, since some
	// CPUs skip stores of zeros.
	memset(worker->memory, 1, team->memory);
	for (;;) {
		// NOLINTNEXTLINE(bugprone-posix-return): this result is negative
		if (pthread_barrier_wait(&team->barrier) == PTHREAD_BARRIER_SERIAL_THREAD) {
			if (team->trial)
				judge_slice(team);
			plan_slice(team);
		}
		pthread_barrier_wait(&team->barrier);
		if (!team->trial)
			return NULL;
		run_slice(worker);
	}
}

static struct error *run_team(struct team *team, const struct host *host, char *memory)
{
	int code = 0, cpu = -1;
	uint32_t started = 0;
	pthread_mutex_lock(&team->gate);
	while (started < team->count && !code) {
		while (team->count > 1 && (cpu++, !CPU_ISSET(cpu, &host->cpus)))
			;
		struct worker *worker = &team->workers[started];
		*worker = (struct worker){ team, .cpu = cpu };
		worker->memory = memory + started * team->memory;
		code = thread_start(&worker->thread, work, worker);
		started += !code;
	}
	team->has_failed = code;
	pthread_mutex_unlock(&team->gate);
	while (started)
		pthread_join(team->workers[--started].thread, NULL);
	return code ? error_os(code, "starting %u threads", team->count) : NULL;
}

struct error *trials_run(struct trials *trials, const struct host *host, uint32_t threads,
			 size_t memory)
{
	AUTO_FREE struct worker *workers = must_zalloc(threads, sizeof(*workers));
	array_for_each (trial, trials)
		memory = MAX(memory, room_for(trial));
	struct team team = { trials, workers, threads, (memory + PAGE - 1) / PAGE * PAGE,
			     PTHREAD_MUTEX_INITIALIZER };
	size_t size = team.memory * threads;
	char *all = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (all == MAP_FAILED)
		return error_os(errno, "reserving %zu MiB", size >> 20);
	madvise(all, size, MADV_HUGEPAGE);
	pthread_barrier_init(&team.barrier, NULL, threads);
	struct error *err = run_team(&team, host, all);
	pthread_barrier_destroy(&team.barrier);
	munmap(all, size);
	return err;
}
