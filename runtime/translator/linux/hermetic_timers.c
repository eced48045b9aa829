// Each timer has a deadline on the hermetic clock. The kernel's timer stays, to send the signal or
// to wake whoever waits for the file, and is set anew around each system call:
//
// - If the deadline has passed, it expires at once.
// - For a call that would wait beyond the deadline, it expires after the time that is left. The
//   clock then jumps to the deadline.
// - Otherwise it expires a good while later, only so that a program that computes without system
//   calls still gets its signal. That moment is the one thing here that does not repeat.
#include "translator/linux/hermetic_timers.h"

#include <linux/close_range.h>
#include <poll.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "translator/base/vm_areas.h"
#include "translator/linux/abi.h"
#include "translator/linux/hermetic_clock.h"

enum {
	MAX_TIMERS = 64,
	// Longer than a busy machine keeps a thread from its CPU.
	GRACE_NS = 100 * NS_PER_MS,
	// Enough for a call to begin, unless the machine is busy.
	LEAST_WAIT_NS = 5 * NS_PER_MS,
	NO_FILE = -1,
};

struct timer {
	int fd, clock;
	int64_t deadline, interval; // the first is 0 if the timer is not set
	int64_t real_deadline;	    // the kernel's, or a little later
	int64_t real_interval;
	bool is_unread;	    // its file is ready, and setting it would undo that
	bool found_running; // it last expired between two calls, and so gets no grace
};

// The alarm comes first. The lock guards them.
static struct timer timers[MAX_TIMERS];
static size_t count;
static pid_t owner;

void hermetic_timers_start(void)
{
	timers[0] = (struct timer){ NO_FILE };
	count = 1;
	owner = system_call(SYS_getpid);
}

// The child of a vfork shares this memory, but not the timers.
static size_t count_for(const struct thread *thread)
{
	return thread->wire.pid == owner ? count : 0;
}

static int64_t unit_of(const struct timer *timer)
{
	return timer->fd == NO_FILE ? NS_PER_US : 1;
}

// Both an itimerval and an itimerspec.
struct setting {
	int64_t interval[2], left[2];
};

static struct setting setting_of(const struct timer *timer, int64_t left, int64_t interval)
{
	int64_t unit = unit_of(timer);
	left += unit - 1;
	return (struct setting){ { interval / NS_PER_SECOND, interval % NS_PER_SECOND / unit },
				 { left / NS_PER_SECOND, left % NS_PER_SECOND / unit } };
}

// Returns the time that was left.
static int64_t set_in_kernel(struct timer *timer, int64_t left, int64_t interval)
{
	struct setting wanted = setting_of(timer, left, interval);
	struct setting old = { 0 };
	if (timer->fd == NO_FILE)
		system_call(SYS_setitimer, ITIMER_REAL, &wanted, &old);
	else
		system_call(SYS_timerfd_settime, timer->fd, 0, &wanted, &old);
	timer->real_interval = interval;
	timer->real_deadline = left ? real_clock_ns() + left : 0;
	return old.left[0] * NS_PER_SECOND + old.left[1] * unit_of(timer);
}

static int64_t left_in_kernel(const struct timer *timer)
{
	struct setting now = { 0 };
	if (timer->fd == NO_FILE)
		system_call(SYS_getitimer, ITIMER_REAL, &now);
	else
		system_call(SYS_timerfd_gettime, timer->fd, &now);
	return now.left[0] * NS_PER_SECOND + now.left[1] * unit_of(timer);
}

static bool is_readable(const struct timer *timer, int patience_ms)
{
	struct pollfd watched = { timer->fd, POLLIN };
	struct timespec patience = { .tv_nsec = (long)patience_ms * NS_PER_MS };
	return system_call(SYS_ppoll, &watched, 1, &patience) > 0;
}

// Moves the deadline past this moment, and returns how often the timer expired on the way.
static uint64_t pass_deadline(struct timer *timer, int64_t now)
{
	int64_t times = timer->interval ? MAX(now - timer->deadline, 0) / timer->interval + 1 : 1;
	timer->deadline = timer->interval ? timer->deadline + times * timer->interval : 0;
	timer->is_unread = false;
	return times;
}

static void note_expiry(struct timer *timer, int64_t now)
{
	if (timer->fd == NO_FILE)
		pass_deadline(timer, now);
	else
		timer->is_unread = true;
}

// How often the kernel's timer has expired since it was set. The alarm is stopped in the same step,
// so that none goes unseen.
static int64_t take_expiries(struct timer *timer)
{
	int64_t due = timer->real_deadline;
	int64_t interval = timer->real_interval;
	if (!due)
		return 0;
	int64_t now = real_clock_ns();
	int64_t left = timer->fd == NO_FILE ? set_in_kernel(timer, 0, 0) : left_in_kernel(timer);
	if (!left || (timer->fd != NO_FILE && is_readable(timer, 0)))
		return 1;
	int64_t times = interval ? MAX(now + left - due + interval / 2, 0) / interval : 0;
	return timer->fd == NO_FILE ? times : times > 0;
}

// Moves the clock to where the kernel's timers have got. Returns whether any expired.
static bool catch_up(struct thread *thread, bool was_running)
{
	bool has_expired = false;
	for (struct timer *timer = timers; timer < timers + count_for(thread); timer++) {
		int64_t times = timer->deadline && !timer->is_unread ? take_expiries(timer) : 0;
		if (!times)
			continue;
		hermetic_advance_to(thread, timer->deadline + (times - 1) * timer->interval);
		note_expiry(timer, hermetic_elapsed_ns(thread));
		timer->found_running = was_running;
		has_expired = true;
	}
	return has_expired;
}

static void expire_now(struct timer *timer, int64_t now)
{
	// The file goes on in real time, for a reader that has it under another descriptor.
	set_in_kernel(timer, 1, timer->fd == NO_FILE ? 0 : timer->interval);
	if (timer->fd == NO_FILE)
		while (left_in_kernel(timer))
			system_call(SYS_sched_yield);
	else
		is_readable(timer, GRACE_NS / NS_PER_MS);
	timer->real_deadline = 0;
	timer->found_running = false;
	note_expiry(timer, now);
}

enum moment { AFTER_CALL, BEFORE_CALL, BEFORE_CALL_THAT_MAY_END_EARLY };

// Before a call, an alarm that is due comes during that call or after it. The program has decided
// on the call already, and may count on the signal to end it.
static void set_all(struct thread *thread, int64_t wait, enum moment moment)
{
	for (struct timer *timer = timers; timer < timers + count_for(thread); timer++) {
		if (!timer->deadline)
			continue;
		int64_t now = hermetic_elapsed_ns(thread);
		if (timer->is_unread && !is_readable(timer, 0))
			pass_deadline(timer, now);
		if (timer->deadline && timer->deadline <= now && !timer->is_unread &&
		    (moment == AFTER_CALL || timer->fd != NO_FILE))
			expire_now(timer, now);
		if (!timer->deadline || timer->is_unread)
			continue;
		int64_t left = MAX(timer->deadline - now, 1);
		// A single alarm that came just before a call like read() would leave it waiting.
		if (wait == WAITS_FOR_EVER && moment == BEFORE_CALL)
			left = MAX(left, timer->fd == NO_FILE && !timer->interval ? GRACE_NS
										  : LEAST_WAIT_NS);
		else if (wait < left && !timer->found_running)
			left += GRACE_NS;
		// A thread that is slow to wake must not get a second signal.
		bool is_awaited = timer->interval && timer->fd == NO_FILE && wait >= left;
		set_in_kernel(timer, left, timer->interval + (is_awaited ? GRACE_NS : 0));
	}
}

bool hermetic_timers_before(struct thread *thread, int64_t wait_ns, bool may_end_early)
{
	translator_lock();
	bool has_expired = catch_up(thread, true);
	set_all(thread, wait_ns, may_end_early ? BEFORE_CALL_THAT_MAY_END_EARLY : BEFORE_CALL);
	translator_unlock();
	return has_expired;
}

bool hermetic_timers_notice(struct thread *thread)
{
	translator_lock();
	bool has_expired = catch_up(thread, false);
	translator_unlock();
	return has_expired;
}

static struct timer *timer_of_file(const struct thread *thread, int fd)
{
	for (size_t i = 1; i < count_for(thread); i++)
		if (timers[i].fd == fd)
			return &timers[i];
	return NULL;
}

void hermetic_timers_after(struct thread *thread, long number, const uint64_t arguments[6],
			   long result)
{
	uint64_t times = 0;
	translator_lock();
	struct timer *timer = number == SYS_read && result == sizeof(times)
				      ? timer_of_file(thread, arguments[0])
				      : NULL;
	if (timer && timer->deadline) {
		hermetic_advance_to(thread, timer->deadline);
		times = pass_deadline(timer, hermetic_elapsed_ns(thread));
		set_in_kernel(timer, 0, 0);
	}
	if (number == SYS_timerfd_create && !failed(result) && count_for(thread) &&
	    count < MAX_TIMERS)
		timers[count++] = (struct timer){ result, arguments[0] };
	set_all(thread, 0, AFTER_CALL);
	translator_unlock();
	if (times)
		program_write(arguments[1], &times, sizeof(times));
}

static void forget_files(const struct thread *thread, uint32_t first, uint32_t last)
{
	translator_lock();
	for (size_t i = count_for(thread); i-- > 1;)
		if ((uint32_t)timers[i].fd >= first && (uint32_t)timers[i].fd <= last)
			timers[i] = timers[--count];
	translator_unlock();
}

struct request {
	int fd;
	bool sets, is_absolute;
	int64_t value, interval; // negative if the kernel is to judge them
};

// Gives the setting until now. Returns false if the timer is left to the kernel.
static bool exchange(struct thread *thread, struct request request, struct setting *old)
{
	translator_lock();
	catch_up(thread, true);
	set_all(thread, 0, AFTER_CALL);
	struct timer *timer = request.fd != NO_FILE ? timer_of_file(thread, request.fd)
			      : count_for(thread)   ? timers
						    : NULL;
	int64_t now = hermetic_elapsed_ns(thread);
	bool is_ours = timer && request.value >= 0 && request.interval >= 0;
	if (is_ours) {
		struct timer seen = *timer;
		if (seen.is_unread)
			pass_deadline(&seen, now);
		// An alarm may be set that an earlier program left to this one.
		*old = setting_of(timer,
				  timer->deadline ? MAX(seen.deadline - now, 0)
						  : left_in_kernel(timer),
				  timer->interval);
	}
	if (timer && request.sets) {
		int64_t deadline = request.is_absolute
					   ? MAX(request.value - hermetic_epoch_ns(timer->clock), 1)
					   : now + request.value;
		*timer = (struct timer){ timer->fd, timer->clock };
		if (is_ours) {
			timer->deadline = request.value ? deadline : 0;
			timer->interval = request.value ? request.interval : 0;
			set_in_kernel(timer, 0, 0);
			set_all(thread, 0, AFTER_CALL);
		}
	}
	translator_unlock();
	return is_ours;
}

static bool exchange_with_program(struct thread *thread, struct request request, uint64_t new_at,
				  uint64_t old_at, long *result)
{
	int64_t unit = request.fd == NO_FILE ? NS_PER_US : 1;
	if (request.sets) {
		request.interval = program_read_time(new_at, unit);
		request.value = program_read_time(new_at + offsetof(struct setting, left), unit);
	}
	struct setting old;
	if (!exchange(thread, request, &old))
		return false;
	*result =
		(request.sets && !old_at) || program_write(old_at, &old, sizeof(old)) ? 0 : -EFAULT;
	return true;
}

static bool set_alarm(struct thread *thread, uint32_t seconds, long *result)
{
	struct setting old;
	if (!exchange(thread, (struct request){ NO_FILE, true, .value = seconds * NS_PER_SECOND },
		      &old))
		return false;
	// The kernel rounds it, but not to 0.
	*result = old.left[0] + (old.left[1] >= (old.left[0] ? 500000 : 1));
	return true;
}

bool hermetic_timers_call(struct thread *thread, long number, const uint64_t arguments[6],
			  long *result)
{
	const uint64_t *a = arguments;
	int fd = a[0];
	switch (number) {
	case SYS_alarm:
		return set_alarm(thread, a[0], result);
	case SYS_setitimer:
	case SYS_getitimer: {
		bool sets = number == SYS_setitimer;
		return (int)a[0] == ITIMER_REAL &&
		       exchange_with_program(thread, (struct request){ NO_FILE, sets }, a[1],
					     a[1 + sets], result);
	}
	case SYS_timerfd_settime:
		return fd >= 0 && !((int)a[1] & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) &&
		       exchange_with_program(thread,
					     (struct request){ fd, true, a[1] & TFD_TIMER_ABSTIME },
					     a[2], a[3], result);
	case SYS_timerfd_gettime:
		return fd >= 0 &&
		       exchange_with_program(thread, (struct request){ fd }, 0, a[1], result);
	case SYS_close:
		forget_files(thread, a[0], a[0]);
		return false;
	case SYS_dup2:
	case SYS_dup3:
		if (fd != (int)a[1])
			forget_files(thread, a[1], a[1]);
		return false;
	case SYS_close_range:
		if (!(a[2] & CLOSE_RANGE_CLOEXEC))
			forget_files(thread, a[0], a[1]);
		return false;
	default:
		return false;
	}
}
