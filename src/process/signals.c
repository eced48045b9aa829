#include "process/signals.h"

#include <errno.h>

#include "base/array.h"
#include "process/forwarding.h"

static const int ending_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
// These are not forwarded: sear needs SIGCHLD itself, and must stop with its job.
static const int own_signals[] = { SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU };
// Blocking these would switch off the handlers for sear's own faults.
static const int fault_signals[] = { SIGSEGV, SIGBUS };

// The signal settings from before the first child, which later children must get too.
static struct sigaction first_actions[SIGSYS + 1];
static sigset_t first_mask;
static struct sigaction fault_actions[SIGSYS + 1];
static bool took_over, holds;
static struct forwarding *forwarding;
static bool asked_to_end, interrupted, dies_of_sigint;

static sigset_t held_signals(void)
{
	sigset_t set;
	sigfillset(&set);
	for (size_t i = 0; i < COUNT_OF(own_signals); i++)
		sigdelset(&set, own_signals[i]);
	for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
		sigdelset(&set, fault_signals[i]);
	return set;
}

// A signal that was ignored when sear started, as under nohup or in the background of a script, is
// no request to end.
static bool note_request(int number)
{
	if (first_actions[number].sa_handler == SIG_IGN)
		return false;
	interrupted = true;
	asked_to_end |= number == SIGTERM || number == SIGHUP;
	return true;
}

static void take_waiting_requests(void)
{
	for (size_t i = 0; holds && !forwarding && i < COUNT_OF(ending_signals); i++) {
		sigset_t one;
		sigemptyset(&one);
		sigaddset(&one, ending_signals[i]);
		if (sigtimedwait(&one, NULL, &(struct timespec){ 0 }) > 0 &&
		    note_request(ending_signals[i]))
			dies_of_sigint |= ending_signals[i] == SIGINT;
	}
}

bool signals_asked_to_end(void)
{
	take_waiting_requests();
	return asked_to_end;
}

bool signals_interrupted(void)
{
	take_waiting_requests();
	return interrupted;
}

void signals_survive_failed_writes(void)
{
	for (int number = 1; !took_over && number <= SIGSYS; number++)
		sigaction(number, NULL, &first_actions[number]);
	if (!took_over)
		pthread_sigmask(SIG_SETMASK, NULL, &first_mask);
	took_over = true;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

// A fault signal from another process is meant for the program, as when `timeout -s SEGV` is used
// to get a core dump. Only the others are faults of sear.
static void handle_fault(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	const struct sigaction *earlier = &fault_actions[number];
	if (info->si_code <= SI_USER && info->si_pid != getpid()) {
		forwarding_hand_over(info);
	} else if (earlier->sa_flags & SA_SIGINFO) {
		earlier->sa_sigaction(number, info, context);
	} else {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved_errno;
}

void signals_hold(void)
{
	if (holds)
		return;
	signals_survive_failed_writes();
	holds = true;
	sigset_t held = held_signals();
	pthread_sigmask(SIG_BLOCK, &held, NULL);
	struct sigaction action = { .sa_sigaction = handle_fault,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
	for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
		sigaction(fault_signals[i], &action, &fault_actions[fault_signals[i]]);
}

struct error *signals_pass_to(pid_t child, char *const *command)
{
	// If SIGCHLD were ignored, the status would be lost.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);
	sigset_t held = held_signals();
	return forwarding_start(child, command, &held, &forwarding);
}

void signals_forget_child(void)
{
	if (!forwarding)
		return;
	sigset_t received;
	forwarding_stop(take(&forwarding), &received);
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
		if (sigismember(&received, ending_signals[i]))
			note_request(ending_signals[i]);
}

void signals_restore(void)
{
	if (!took_over)
		return;
	for (int number = 1; number <= SIGSYS; number++)
		sigaction(number, &first_actions[number], NULL);
	sigprocmask(SIG_SETMASK, &first_mask, NULL);
}

void signals_note_death_by_sigint(void)
{
	dies_of_sigint = true;
}

void signals_die_if_interrupted(void)
{
	take_waiting_requests();
	if (!dies_of_sigint)
		return;
	sigset_t one;
	sigemptyset(&one);
	sigaddset(&one, SIGINT);
	fflush(NULL);
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

static void exit_as_if_killed(int number)
{
	_exit(128 + number);
}

void signals_end_init_too(void)
{
	for (size_t i = 0; getpid() == 1 && i < COUNT_OF(ending_signals); i++)
		if (signal(ending_signals[i], exit_as_if_killed) == SIG_IGN)
			signal(ending_signals[i], SIG_IGN);
}
