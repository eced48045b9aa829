#include "translator/linux/hermetic.h"

#include <linux/futex.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <time.h>

#include "translator/base/vm_areas.h"
#include "translator/linux/abi.h"
#include "translator/linux/hermetic_clock.h"
#include "translator/linux/hermetic_cores.h"
#include "translator/linux/hermetic_timers.h"

enum { NS_PER_TICK = 10 * NS_PER_MS };

uint64_t hermetic_time_stamp(struct thread *thread)
{
	return hermetic_elapsed_ns(thread);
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
		program_write_time(arguments[1], hermetic_clock_ns(thread, arguments[0]), 1);
		break;
	case SYS_gettimeofday:
		program_write_time(arguments[0], hermetic_clock_ns(thread, CLOCK_REALTIME),
				   NS_PER_US);
		break;
	case SYS_time:
		result = hermetic_clock_ns(thread, CLOCK_REALTIME) / NS_PER_SECOND;
		program_write(arguments[0], &result, sizeof(result));
		break;
	case SYS_getrusage:
		program_write(arguments[1], &(struct rusage){ 0 }, sizeof(struct rusage));
		program_write_time(
			arguments[1],
			(int)arguments[0] == RUSAGE_CHILDREN ? 0 : thread_instructions(thread),
			NS_PER_US);
		break;
	case SYS_times:
		program_write(arguments[0],
			      &(struct tms){ thread_instructions(thread) / NS_PER_TICK },
			      sizeof(struct tms));
		return hermetic_clock_ns(thread, CLOCK_MONOTONIC) / NS_PER_TICK;
	default:
		break;
	}
	return result;
}

// Turns a deadline on the program's clock into one on the real clock. Returns how far off it is.
static int64_t move_deadline(struct thread *thread, int clock, uint64_t *argument,
			     struct timespec *real)
{
	int64_t deadline = program_read_time(*argument, 1);
	if (deadline < 0 || failed(system_call(SYS_clock_gettime, clock, real)))
		return -1;
	int64_t wait = MAX(deadline - hermetic_clock_ns(thread, clock), 0);
	real->tv_sec += (real->tv_nsec + wait) / NS_PER_SECOND;
	real->tv_nsec = (real->tv_nsec + wait) % NS_PER_SECOND;
	*argument = (uint64_t)real;
	return wait;
}

// The real clock knows nothing of the program's dates, so a timer's deadline becomes a span. The
// kernel does not tell a timer's clock, but the hermetic ones lie far apart.
static void make_timer_relative(struct thread *thread, uint64_t arguments[6],
				struct itimerspec *real)
{
	if (!(arguments[1] & TIMER_ABSTIME) || !program_read(real, arguments[2], sizeof(*real)))
		return;
	int64_t deadline =
		program_read_time(arguments[2] + offsetof(struct itimerspec, it_value), 1);
	if (deadline <= 0)
		return;
	int clock = deadline >= hermetic_epoch_ns(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME
		    : deadline >= hermetic_epoch_ns(CLOCK_MONOTONIC)  ? CLOCK_MONOTONIC
								      : CLOCK_PROCESS_CPUTIME_ID;
	int64_t span = MAX(deadline - hermetic_clock_ns(thread, clock), 1);
	real->it_value = (struct timespec){ span / NS_PER_SECOND, span % NS_PER_SECOND };
	arguments[1] &= ~TIMER_ABSTIME;
	arguments[2] = (uint64_t)real;
}

// How long the call may wait, or a negative number.
static int64_t prepare_wait(struct thread *thread, long number, uint64_t arguments[6],
			    struct itimerspec *real)
{
	switch (number) {
	case SYS_nanosleep:
		return program_read_time(arguments[0], 1);
	case SYS_clock_nanosleep:
		return arguments[1] & TIMER_ABSTIME
			       ? move_deadline(thread, arguments[0], &arguments[2], &real->it_value)
			       : program_read_time(arguments[2], 1);
	case SYS_futex:
		if (((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
			return move_deadline(thread,
					     arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME
										 : CLOCK_MONOTONIC,
					     &arguments[3], &real->it_value);
		return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT
			       ? program_read_time(arguments[3], 1)
			       : -1;
	case SYS_poll:
		return (int64_t)(int)arguments[2] * NS_PER_MS;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int64_t)(int)arguments[3] * NS_PER_MS;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return program_read_time(arguments[3], 1);
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
		return program_read_time(arguments[2], 1);
	case SYS_select:
	case SYS_pselect6:
		return program_read_time(arguments[4], number == SYS_select ? NS_PER_US : 1);
	case SYS_timerfd_settime:
	case SYS_timer_settime:
		remark("%s set a timer that --hermetic does not drive. It runs on the real clock.",
		       program_path);
		make_timer_relative(thread, arguments, real);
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

static bool is_among(long number, const short *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (number == calls[i])
			return true;
	return false;
}

// A signal handler always ends these waits, even with SA_RESTART.
static bool is_never_restarted(long number)
{
	static const short calls[] = { SYS_pause,      SYS_rt_sigsuspend,   SYS_rt_sigtimedwait,
				       SYS_nanosleep,  SYS_clock_nanosleep, SYS_poll,
				       SYS_ppoll,      SYS_select,	    SYS_pselect6,
				       SYS_epoll_wait, SYS_epoll_pwait,	    SYS_epoll_pwait2 };
	return is_among(number, calls, COUNT_OF(calls));
}

// Of the calls that prepare_wait() gives no length. One that is missing here only takes longer to
// get its alarm.
static bool may_wait(long number, const uint64_t arguments[6])
{
	static const short calls[] = { SYS_read,   SYS_readv,	SYS_recvfrom, SYS_recvmsg,
				       SYS_accept, SYS_accept4, SYS_connect,  SYS_wait4,
				       SYS_waitid, SYS_flock };
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	return is_never_restarted(number) || is_among(number, calls, COUNT_OF(calls)) ||
	       (number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET));
}

// A program waits again for as long as the kernel says here.
static void write_rest_of_wait(long number, const uint64_t arguments[6], int64_t rest)
{
	if (number == SYS_nanosleep)
		program_write_time(arguments[1], rest, 1);
	else if (number == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME))
		program_write_time(arguments[3], rest, 1);
	else if (number == SYS_ppoll)
		program_write_time(arguments[2], rest, 1);
	else if (number == SYS_select || number == SYS_pselect6)
		program_write_time(arguments[4], rest, number == SYS_select ? NS_PER_US : 1);
}

static long call_and_wait(struct thread *thread, long number, uint64_t arguments[6])
{
	struct itimerspec real_deadline = { 0 };
	int64_t wait = prepare_wait(thread, number, arguments, &real_deadline);
	int64_t start = wait > 0 ? hermetic_elapsed_ns(thread) : 0;
	int64_t real_start = wait > 0 ? real_clock_ns() : 0;
	bool may_end_early = wait && is_never_restarted(number);
	bool met_timer = hermetic_timers_before(
		thread, wait < 0 && may_wait(number, arguments) ? WAITS_FOR_EVER : wait,
		may_end_early);
	long result = program_call(number, arguments);
	met_timer |= hermetic_timers_notice(thread);
	// On a busy machine, the alarm that was meant to end this wait can come before it begins.
	// Waiting after the handler could then take for ever.
	if (result == RESULT_RESTART && met_timer && may_end_early)
		result = -EINTR;
	if (wait > 0 && result == result_of_timeout(number))
		hermetic_advance_to(thread, start + wait);
	// If interrupted waits took no time, a deadline would never come while other signals do.
	else if (wait > 0 && result == -EINTR && !met_timer)
		hermetic_advance_to(thread, start + MIN(real_clock_ns() - real_start, wait));
	if (wait > 0 && result == -EINTR)
		write_rest_of_wait(number, arguments,
				   MAX(start + wait - hermetic_elapsed_ns(thread), 0));
	hermetic_timers_after(thread, number, arguments, result);
	return result;
}

long hermetic_call(struct thread *thread, long number, uint64_t arguments[6])
{
	long result;
	if (hermetic_cores_call(number, arguments, &result) ||
	    hermetic_timers_call(thread, number, arguments, &result))
		return result;
	result = call_and_wait(thread, number, arguments);
	return failed(result) ? result : replace_answer(thread, number, arguments, result);
}

void hermetic_note_call(long number, const uint64_t arguments[6])
{
	// glibc's malloc draws this much in every program, and no count depends on it.
	bool is_malloc = arguments[1] == sizeof(uint64_t) && (int)arguments[2] == GRND_NONBLOCK;
	if (number == SYS_clock_gettime || number == SYS_gettimeofday || number == SYS_time) {
		if (!shared->read_clocks)
			shared->read_clocks = true;
	} else if (number == SYS_getrandom) {
		if (!is_malloc && arguments[1])
			shared->drew_random = true;
	} else if (number == SYS_open || number == SYS_openat) {
		// The kernel has just read it, so it is a text.
		const char *path = (const char *)arguments[number == SYS_openat];
		if (text_equal(path, "/dev/urandom") || text_equal(path, "/dev/random"))
			shared->drew_random = true;
	}
}
