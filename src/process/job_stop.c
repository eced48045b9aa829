#include "process/job_stop.h"

#include <pthread.h>
#include <signal.h>

// Our other threads block these all the time.
static sigset_t stop_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	sigaddset(&set, SIGTTIN);
	sigaddset(&set, SIGTTOU);
	return set;
}

void job_stop_defer(void)
{
	sigset_t set = stop_signals();
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void job_stop_end_deferring(void)
{
	sigset_t set = stop_signals();
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

bool job_stop_is_pending(void)
{
	sigset_t set = stop_signals();
	sigset_t pending;
	sigpending(&pending);
	sigandset(&pending, &pending, &set);
	return !sigisemptyset(&pending);
}

void job_stop_obey(void)
{
	job_stop_end_deferring();
	job_stop_defer();
}
