#include "process/signals.h"

#include <errno.h>
#include <signal.h>

#include "base/array.h"

static const int passed_signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };
static volatile sig_atomic_t signal_target, asked_to_end, interrupted;
// As they were before the first child, for the later ones.
static struct sigaction first_actions[SIGSYS + 1];
static bool took_over;

static void pass_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	int saved_errno = errno;
	// The terminal signals the whole process group, so the child has it already. Only a hang-up
	// goes to the leader of the session alone.
	bool has_it = info->si_code == SI_KERNEL && (number != SIGHUP || getsid(0) != getpid());
	if (signal_target && !has_it && info->si_pid != signal_target)
		kill(signal_target, number);
	asked_to_end |= number == SIGTERM || number == SIGHUP;
	interrupted |= number == SIGINT || number == SIGQUIT;
	errno = saved_errno;
}

bool signals_asked_to_end(void)
{
	return asked_to_end;
}

bool signals_interrupted(void)
{
	return interrupted || asked_to_end;
}

void signals_survive_failed_writes(void)
{
	for (int number = 1; !took_over && number <= SIGSYS; number++)
		sigaction(number, NULL, &first_actions[number]);
	took_over = true;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void signals_pass_to(pid_t child)
{
	signals_survive_failed_writes();
	signal_target = child;
	struct sigaction pass = { .sa_sigaction = pass_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART };
	for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
		sigaction(passed_signals[i], &pass, NULL);
	// If SIGCHLD were ignored, the status would be lost.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);
}

void signals_forget_child(void)
{
	signal_target = 0;
}

void signals_restore(void)
{
	for (int number = 1; took_over && number <= SIGSYS; number++)
		sigaction(number, &first_actions[number], NULL);
}
