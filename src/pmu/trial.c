#include "pmu/trial.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "pmu/counter.h"
#include "pmu/ring.h"

// A group may have to wait for its turn, if others use the counters too.
#define LONGEST_TRIAL_NS (12 * NS_PER_MS)

// False if this process may not use those cores.
static bool move_to(const struct core_pmu *pmu, const cpu_set_t *allowed)
{
	cpu_set_t wanted;
	CPU_ZERO(&wanted);
	array_for_each (cpu, &pmu->cpus)
		if (*cpu < CPU_SETSIZE && CPU_ISSET(*cpu, allowed))
			CPU_SET(*cpu, &wanted);
	return sched_setaffinity(0, sizeof(wanted), &wanted) == 0;
}

static void keep_busy(void)
{
	for (unsigned i = 0; i < 500000; i++)
		__asm__ volatile("" : "+r"(i));
}

static struct trial_result exercise(const struct trial *trial, struct ring *leader, int last_fd)
{
	struct trial_result result = { 0 };
	// If there is no locked memory for a ring, samples cannot be seen. Then assume that an
	// event that the kernel accepts can interrupt.
	bool can_watch = trial->period && ring_map(leader, sysconf(_SC_PAGESIZE)) == 0;
	bool is_hardware = trial->codes[0].type != PERF_TYPE_SOFTWARE;
	ioctl(leader->fd, PERF_EVENT_IOC_ENABLE, 0);
	struct reading reading;
	uint64_t deadline_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_TRIAL_NS;
	do {
		keep_busy();
		reading = reading_from(leader->fd);
		result.ran = reading.running_ns && reading_from(last_fd).running_ns;
		if (can_watch)
			ring_begin(leader);
		result.interrupted = !can_watch || leader->head;
	} while ((!result.ran || (is_hardware && !result.interrupted)) &&
		 clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < deadline_ns);
	// The first reading includes the cost of starting the counters, so take the rate from a
	// second interval.
	keep_busy();
	struct reading later = reading_from(leader->fd);
	if (later.running_ns > reading.running_ns)
		reading = (struct reading){ later.value - reading.value, 0,
					    later.running_ns - reading.running_ns };
	if (result.ran)
		result.per_second =
			(uint64_t)(1e9 * (double)reading.value / (double)reading.running_ns);
	return result;
}

struct trial_result trial_run(const struct trial *trial)
{
	struct trial_result result = { 0 };
	int fds[MAX_GROUP_EVENTS] = { -1 };
	size_t opened = 0;
	for (; opened < trial->count; opened++) {
		struct perf_event_attr attributes = { 0 };
		set_event(&attributes, &trial->codes[opened], trial->modes);
		attributes.read_format =
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		attributes.disabled = !opened;
		attributes.sample_period = opened ? 0 : trial->period;
		fds[opened] = perf_event_open_in_group(&attributes, 0, -1, fds[0]);
		if (fds[opened] < 0) {
			result.os_code = errno;
			break;
		}
	}
	struct ring leader = { .fd = fds[0] };
	cpu_set_t allowed;
	bool must_move = trial->pmu && trial->pmu->cpus.count &&
			 sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
	if (!result.os_code && must_move && !move_to(trial->pmu, &allowed))
		result.ran = result.interrupted = true;
	else if (!result.os_code && opened)
		result = exercise(trial, &leader, fds[opened - 1]);
	if (must_move)
		sched_setaffinity(0, sizeof(allowed), &allowed);
	ring_close(&leader);
	while (opened > 1)
		close(fds[--opened]);
	return result;
}
