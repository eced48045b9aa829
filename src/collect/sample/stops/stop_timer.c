#include "collect/sample/stops/stop_timer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "pmu/event.h"

static bool signal_on_activity(int fd, pid_t tid, int number)
{
	struct f_owner_ex owner = { F_OWNER_TID, tid };
	return fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, number) == 0 &&
	       fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

static bool move_above(int *fd, int floor)
{
	int moved = fcntl(*fd, F_DUPFD_CLOEXEC, floor + 1);
	if (moved < 0)
		return false;
	close(*fd);
	*fd = moved;
	return true;
}

// Closing either end of a pipe signals the owner of the other. A dying process closes its
// descriptors in order of number, upwards or downwards by kernel version. With one pipe below the
// timer and one above, a SIGCONT follows the last SIGSTOP either way, and cancels or undoes it.
int stop_timer_open(struct stop_timer *timer, pid_t tid, uint64_t period_ns)
{
	*timer = (struct stop_timer){ .ring.fd = -1, .pipes = { -1, -1, -1, -1 } };
	int *event = &timer->ring.fd;
	int *pipes = timer->pipes;
	struct perf_event_attr attributes = cpu_clock_attributes(period_ns);
	attributes.sample_type = PERF_SAMPLE_TIME;
	*event = perf_event_open(&attributes, tid, -1);
	if (*event < 0 || pipe2(pipes, O_CLOEXEC) != 0 || pipe2(pipes + 2, O_CLOEXEC) != 0 ||
	    !move_above(event, MAX(pipes[0], pipes[1])) || !move_above(&pipes[2], *event) ||
	    !move_above(&pipes[3], *event))
		return errno;
	for (size_t i = 0; i < COUNT_OF(timer->pipes); i++)
		if (!signal_on_activity(pipes[i], tid, SIGCONT))
			return errno;
	ring_map(&timer->ring, sysconf(_SC_PAGESIZE));
	return signal_on_activity(*event, tid, SIGSTOP) ? 0 : errno;
}

void stop_timer_enable(const struct stop_timer *timer, bool enabled)
{
	ioctl(timer->ring.fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void stop_timer_set_period(const struct stop_timer *timer, uint64_t period_ns)
{
	ioctl(timer->ring.fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

bool stop_timer_sent(const struct stop_timer *timer, const siginfo_t *signal)
{
	bool is_from_event = signal->si_code >= POLL_IN && signal->si_code <= POLL_HUP &&
			     signal->si_fd == timer->ring.fd;
	return signal->si_signo == SIGSTOP && is_from_event;
}

uint64_t stop_timer_cpu_ns(const struct stop_timer *timer)
{
	uint64_t ns;
	return read(timer->ring.fd, &ns, sizeof(ns)) == sizeof(ns) ? ns : 0;
}

uint64_t stop_timer_fired_ns(struct stop_timer *timer)
{
	if (!timer->ring.control)
		return 0;
	uint64_t fired_ns = 0;
	struct perf_event_header header;
	struct cursor body;
	ring_begin(&timer->ring);
	while (ring_next(&timer->ring, &header, &body))
		if (header.type == PERF_RECORD_SAMPLE)
			fired_ns = cursor_u64(&body);
	ring_end(&timer->ring);
	return fired_ns;
}

void stop_timer_close(struct stop_timer *timer)
{
	ring_close(&timer->ring);
	for (size_t i = 0; i < COUNT_OF(timer->pipes); i++)
		fcntl(timer->pipes[i], F_SETFL, 0);
	for (size_t i = 0; i < COUNT_OF(timer->pipes); i++)
		fd_close(&timer->pipes[i]);
}
