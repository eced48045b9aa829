#include "translator/linux/hermetic.h"

#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <time.h>

#include "translator/base/vm_areas.h"
#include "translator/engine/tool.h"
#include "translator/linux/abi.h"

// 2030-01-01, so that no file seems to come from the future.
#define FIRST_UNIX_SECOND 1893456000L
enum { NS_PER_MS = 1000000, NS_PER_US = 1000, NS_PER_TICK = 10 * NS_PER_MS };

// Since the start of the run.
static int64_t elapsed_ns(struct thread *thread)
{
	uint64_t count = tools_count_instructions(thread);
	int64_t news = MAX((int64_t)(count - thread->hermetic_instructions), 0);
	thread->hermetic_instructions += news;
	return atomic_fetch_add(&shared->hermetic_ns, news) + news;
}

static int64_t clock_ns(struct thread *thread, int clock)
{
	if (clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID)
		return tools_count_instructions(thread);
	bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
		       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
	return elapsed_ns(thread) + (is_date ? FIRST_UNIX_SECOND : 1000) * NS_PER_SECOND;
}

uint64_t hermetic_time_stamp(struct thread *thread)
{
	return elapsed_ns(thread);
}

// Both a timespec and a timeval are two such numbers.
static void write_time(uint64_t address, int64_t ns, int64_t unit)
{
	int64_t parts[] = { ns / NS_PER_SECOND, ns % NS_PER_SECOND / unit };
	program_write(address, parts, sizeof(parts));
}

// -1 if there is none, or if it is centuries.
static int64_t read_time(uint64_t address, int64_t unit)
{
	uint64_t parts[2];
	if (!program_read(parts, address, sizeof(parts)) || parts[0] > UINT32_MAX ||
	    parts[1] >= (uint64_t)(NS_PER_SECOND / unit))
		return -1;
	return parts[0] * NS_PER_SECOND + parts[1] * unit;
}

static void fill_randomly(uint64_t address, uint64_t size)
{
	enum { SEED = 1000 };
	uint64_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	uint64_t next = SEED + atomic_fetch_add(&shared->random_words, words);
	for (uint64_t done = 0; done < size; done += sizeof(uint64_t))
		memcpy((void *)(address + done), &(uint64_t){ scramble(next++) },
		       MIN(size - done, sizeof(uint64_t)));
}

static bool is_random_device(int fd)
{
	enum { RANDOM = 0x108, URANDOM = 0x109 };
	struct stat status = { 0 };
	system_call(SYS_fstat, fd, &status);
	return S_ISCHR(status.st_mode) && (status.st_rdev == RANDOM || status.st_rdev == URANDOM);
}

// Replaces what a call that succeeded has told the program.
static long replace_answer(struct thread *thread, long number, const uint64_t arguments[6],
			   long result)
{
	switch (number) {
	case SYS_getrandom:
		fill_randomly(arguments[0], result);
		break;
	case SYS_read:
	case SYS_pread64:
		if (is_random_device(arguments[0]))
			fill_randomly(arguments[1], result);
		break;
	case SYS_clock_gettime:
		write_time(arguments[1], clock_ns(thread, arguments[0]), 1);
		break;
	case SYS_gettimeofday:
		write_time(arguments[0], clock_ns(thread, CLOCK_REALTIME), NS_PER_US);
		break;
	case SYS_time:
		result = clock_ns(thread, CLOCK_REALTIME) / NS_PER_SECOND;
		program_write(arguments[0], &result, sizeof(result));
		break;
	case SYS_getrusage:
		program_write(arguments[1], &(struct rusage){ 0 }, sizeof(struct rusage));
		write_time(arguments[1],
			   (int)arguments[0] == RUSAGE_CHILDREN ? 0
								: tools_count_instructions(thread),
			   NS_PER_US);
		break;
	case SYS_times:
		program_write(arguments[0],
			      &(struct tms){ tools_count_instructions(thread) / NS_PER_TICK },
			      sizeof(struct tms));
		return clock_ns(thread, CLOCK_MONOTONIC) / NS_PER_TICK;
	default:
		break;
	}
	return result;
}

// Turns a deadline on the program's clock into one on the real clock. Returns how far off it is.
static int64_t move_deadline(struct thread *thread, int clock, uint64_t *argument,
			     struct timespec *real)
{
	int64_t deadline = read_time(*argument, 1);
	if (deadline < 0 || failed(system_call(SYS_clock_gettime, clock, real)))
		return -1;
	int64_t wait = MAX(deadline - clock_ns(thread, clock), 0);
	real->tv_sec += (real->tv_nsec + wait) / NS_PER_SECOND;
	real->tv_nsec = (real->tv_nsec + wait) % NS_PER_SECOND;
	*argument = (uint64_t)real;
	return wait;
}

// How long the call may wait, or a negative number.
static int64_t prepare_wait(struct thread *thread, long number, uint64_t arguments[6],
			    struct timespec *real)
{
	switch (number) {
	case SYS_nanosleep:
		return read_time(arguments[0], 1);
	case SYS_clock_nanosleep:
		return arguments[1] & TIMER_ABSTIME
			       ? move_deadline(thread, arguments[0], &arguments[2], real)
			       : read_time(arguments[2], 1);
	case SYS_futex:
		if (((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
			return move_deadline(thread,
					     arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME
										 : CLOCK_MONOTONIC,
					     &arguments[3], real);
		return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT
			       ? read_time(arguments[3], 1)
			       : -1;
	case SYS_poll:
		return (int64_t)(int)arguments[2] * NS_PER_MS;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int64_t)(int)arguments[3] * NS_PER_MS;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return read_time(arguments[3], 1);
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
		return read_time(arguments[2], 1);
	case SYS_select:
	case SYS_pselect6:
		return read_time(arguments[4], number == SYS_select ? NS_PER_US : 1);
	case SYS_timerfd_settime:
	case SYS_timer_settime:
		if (arguments[1] & TIMER_ABSTIME)
			remark("%s set a timer for a moment of the real clock, which --hermetic hides from it.",
			       program_path);
		else if (number == SYS_timerfd_settime)
			remark("%s set a timerfd, whose time does not pass on the clocks of --hermetic.",
			       program_path);
		return -1;
	default:
		return -1;
	}
}

static long result_of_timeout(long number)
{
	if (number == SYS_rt_sigtimedwait || number == SYS_semtimedop)
		return -EAGAIN;
	return number == SYS_futex ? -ETIMEDOUT : 0;
}

static int64_t real_ns(void)
{
	struct timespec now = { 0 };
	system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

long hermetic_call(struct thread *thread, long number, uint64_t arguments[6])
{
	struct timespec real_deadline = { 0 };
	int64_t wait = prepare_wait(thread, number, arguments, &real_deadline);
	int64_t start = wait > 0 ? elapsed_ns(thread) : 0;
	int64_t real_start = wait > 0 ? real_ns() : 0;
	long result = program_call(number, arguments);
	// If interrupted waits took no time, a deadline would never come while a timer ticks.
	if (wait > 0 && (result == -EINTR || result == result_of_timeout(number))) {
		int64_t waited = result == -EINTR ? real_ns() - real_start : wait;
		shared->hermetic_ns += MAX(start + MIN(waited, wait) - elapsed_ns(thread), 0);
	}
	return failed(result) ? result : replace_answer(thread, number, arguments, result);
}
