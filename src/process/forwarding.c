// `timeout` signals its child and, microseconds later, the group. A program that is its child sees
// one signal, as the kernel merges the two. So a signal to sear is held until its sender has
// stopped running, and dropped if the group gets the same one meanwhile. Real-time signals never
// merge: each one to the group cancels just its own copy.
#include "process/forwarding.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/signalfd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"
#include "process/proc.h"
#include "process/suspension.h"
#include "process/witness.h"

#define SHORTEST_HOLD_NS (5 * NS_PER_MS)
#define LONGEST_HOLD_NS (200 * NS_PER_MS)
// How long a report of the witness waits for the same signal to reach sear. It can be late when a
// tool signals each process of a tree in turn.
#define REPORT_LIFE_NS (20 * NS_PER_MS)
// sear sends these to itself: the first wakes the thread, and the second carries another signal.
#define WAKE_UP SIGURG
#define CARRIER SIGRTMAX

enum { CARRIED_NUMBER_BITS = 8 };

struct held_signal {
	int number, code;
	pid_t sender;
	union sigval value;
	uint64_t came_ns;
	bool went_to_group;
};

struct group_signal {
	int number;
	uint64_t came_ns;
};

struct forwarding {
	pid_t program;
	int signal_fd;
	struct witness witness;
	struct suspension suspension;
	pthread_t thread;
	atomic_bool is_over;
	ARRAY(struct held_signal) held; // oldest first
	ARRAY(struct group_signal) reported;
	sigset_t received;
};

void forwarding_hand_over(const siginfo_t *info)
{
	int packed = info->si_pid << CARRIED_NUMBER_BITS | info->si_signo;
	sigqueue(getpid(), CARRIER, (union sigval){ .sival_int = packed });
}

static bool is_from_terminal(const struct held_signal *signal)
{
	return signal->code == SI_KERNEL &&
	       (signal->number == SIGINT || signal->number == SIGQUIT ||
		signal->number == SIGWINCH);
}

static void take_own_signals(struct forwarding *forwarding)
{
	for (struct signalfd_siginfo info;
	     read(forwarding->signal_fd, &info, sizeof(info)) == sizeof(info);) {
		struct held_signal signal = { (int)info.ssi_signo, info.ssi_code,
					      (pid_t)info.ssi_pid, .came_ns = clock_now_ns() };
		memcpy(&signal.value, &info.ssi_ptr, sizeof(signal.value));
		if (signal.sender == getpid() && signal.number == CARRIER) {
			signal.number = info.ssi_int & ((1 << CARRIED_NUMBER_BITS) - 1);
			signal.sender = info.ssi_int >> CARRIED_NUMBER_BITS;
			signal.code = SI_USER;
		}
		// The kernel's SIGXCPU is about sear's own use of the CPU.
		if (signal.sender == getpid() ||
		    (signal.number == SIGXCPU && signal.code == SI_KERNEL))
			continue;
		if (signal.number == SIGCONT)
			suspension_end(&forwarding->suspension);
		signal.went_to_group = is_from_terminal(&signal);
		sigaddset(&forwarding->received, signal.number);
		array_push(&forwarding->held, signal);
	}
}

// Marks sear's own copy of a signal to the group. False if there is none.
static bool mark_copy(struct forwarding *forwarding, int number)
{
	bool found = false;
	array_for_each (signal, &forwarding->held) {
		bool is_real_time = number >= SIGRTMIN;
		if (signal->number != number || signal->code == SI_QUEUE ||
		    (is_real_time && signal->went_to_group))
			continue;
		if (found)
			signal->number = 0;
		signal->went_to_group = found = true;
		if (is_real_time)
			break;
	}
	return found;
}

// A signal that goes through forwarding_hand_over() can be late, as another thread must run first.
static uint64_t life_of(const struct group_signal *report)
{
	return report->number == SIGSEGV || report->number == SIGBUS ? LONGEST_HOLD_NS
								     : REPORT_LIFE_NS;
}

// Reads the witness first: by the time it reports a signal to the group, sear has got its own copy.
static void take_signals(struct forwarding *forwarding)
{
	for (int number; (number = witness_next(&forwarding->witness));)
		array_push(&forwarding->reported, (struct group_signal){ number, clock_now_ns() });
	take_own_signals(forwarding);
	size_t kept = 0;
	uint64_t now_ns = clock_now_ns();
	array_for_each (report, &forwarding->reported)
		if (!mark_copy(forwarding, report->number) &&
		    now_ns - report->came_ns < life_of(report))
			forwarding->reported.items[kept++] = *report;
	forwarding->reported.count = kept;
}

static char state_of(pid_t pid)
{
	struct thread_status status;
	return pid && thread_status_read(pid, &status) ? status.state : '?';
}

// Whether the signal has been held long enough. One from sigqueue() needs no wait, since that call
// cannot signal a group.
static bool is_settled(const struct held_signal *signal)
{
	uint64_t age_ns = clock_now_ns() - signal->came_ns;
	return signal->went_to_group || signal->code == SI_QUEUE || age_ns >= LONGEST_HOLD_NS ||
	       (age_ns >= SHORTEST_HOLD_NS && !strchr("RD", state_of(signal->sender)));
}

static void pass_on(pid_t program, const struct held_signal *signal)
{
	// A SIGCONT may be meant only to undo a stop of sear, so it is passed on only if the
	// program is stopped too.
	if (!signal->number || signal->sender == program ||
	    (signal->number == SIGCONT && !strchr("Tt", state_of(program))))
		return;
	if (signal->code == SI_QUEUE) {
		sigqueue(program, signal->number, signal->value);
		return;
	}
	pid_t group = getpgid(program);
	if (signal->went_to_group && group == getpgrp())
		return;
	// The program has made a process group of its own. Without sear it would have led the
	// signalled group already, and stayed in it, so its whole group gets the signal.
	if (signal->went_to_group && group == program && getpgrp() == getpid())
		kill(-group, signal->number);
	else if (!is_from_terminal(signal))
		kill(program, signal->number);
}

static void pass_on_first(struct forwarding *forwarding, size_t count)
{
	if (!count)
		return;
	struct held_signal *signals = forwarding->held.items;
	for (size_t i = 0; i < count; i++)
		pass_on(forwarding->program, &signals[i]);
	forwarding->held.count -= count;
	memmove(signals, signals + count, forwarding->held.count * sizeof(*signals));
}

// Two equal signals that were sent apart would merge if they were passed on together.
static size_t count_due(const struct forwarding *forwarding, bool *needs_witness)
{
	size_t count = 0;
	sigset_t due;
	sigemptyset(&due);
	array_for_each (signal, &forwarding->held) {
		if (!is_settled(signal))
			break;
		if (!signal->went_to_group) {
			if (signal->number < SIGRTMIN && sigismember(&due, signal->number))
				break;
			sigaddset(&due, signal->number);
			*needs_witness = true;
		}
		count++;
	}
	return count;
}

static void *forward(void *context)
{
	struct forwarding *forwarding = context;
	thread_prefer_low_latency();
	while (!forwarding->is_over) {
		struct pollfd news[] = { { forwarding->signal_fd, POLLIN },
					 { forwarding->witness.reports, POLLIN } };
		bool is_busy = forwarding->held.count || forwarding->reported.count;
		int idle_ms = forwarding->suspension.terminal < 0 ? -1 : SUSPENSION_LOOK_MS;
		if (!poll(news, COUNT_OF(news), is_busy ? 1 : idle_ms) && !is_busy)
			suspension_look(&forwarding->suspension);
		take_signals(forwarding);
		bool needs_witness = false;
		size_t count = count_due(forwarding, &needs_witness);
		if (needs_witness) {
			witness_ask(&forwarding->witness);
			take_signals(forwarding);
		}
		pass_on_first(forwarding, count);
	}
	return NULL;
}

static void forwarding_free(struct forwarding *forwarding)
{
	if (!forwarding)
		return;
	if (forwarding->witness.pid)
		witness_stop(&forwarding->witness);
	fd_close(&forwarding->signal_fd);
	suspension_release(&forwarding->suspension);
	free(forwarding->held.items);
	free(forwarding->reported.items);
	free(forwarding);
}
DEFINE_DROP(forwarding)

struct error *forwarding_start(pid_t program, char *const *command, const sigset_t *signals,
			       struct forwarding **out)
{
	AUTO(forwarding_drop) struct forwarding *forwarding = NEW(struct forwarding);
	forwarding->program = program;
	forwarding->suspension = suspension_init(program);
	forwarding->signal_fd = signalfd(-1, signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (forwarding->signal_fd < 0)
		return error_os(errno, "cannot start %s", command[0]);
	// These signals came before there was a program to get them.
	take_own_signals(forwarding);
	array_for_each (signal, &forwarding->held)
		kill(program, signal->number);
	forwarding->held.count = 0;
	struct error *err = witness_start(command, &forwarding->witness);
	if (err)
		return err;
	int os_code = thread_start(&forwarding->thread, forward, forwarding);
	if (os_code)
		return error_os(os_code, "cannot start %s", command[0]);
	*out = take(&forwarding);
	return NULL;
}

void forwarding_stop(struct forwarding *forwarding, sigset_t *received)
{
	forwarding->is_over = true;
	pthread_kill(forwarding->thread, WAKE_UP);
	pthread_join(forwarding->thread, NULL);
	take_own_signals(forwarding);
	*received = forwarding->received;
	forwarding_free(forwarding);
}
