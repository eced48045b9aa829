#include "process/suspension.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "process/proc.h"

// At the first look, a stop of the whole job may be about to reach sear too.
enum { LOOKS_BEFORE_STOP = 2 };

struct suspension suspension_init(pid_t program)
{
	return (struct suspension){ program, open("/dev/tty",
						  O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) };
}

static bool is_stopped(pid_t pid)
{
	struct thread_status status;
	return thread_status_read(pid, &status) && status.state == 'T';
}

// Someone may continue the program alone, and sear must then go on too. Returns 0 on failure.
static pid_t start_waker(pid_t program)
{
	pid_t sear = getpid();
	pid_t waker = fork();
	if (waker)
		return waker < 0 ? 0 : waker;
	do
		usleep(SUSPENSION_LOOK_MS * 1000);
	while (is_stopped(program) && getppid() == sear);
	if (getppid() == sear)
		kill(sear, SIGCONT);
	_exit(0);
}

static void end_waker(struct suspension *suspension)
{
	if (suspension->waker && kill(suspension->waker, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(suspension->waker, NULL, 0));
	suspension->waker = 0;
}

void suspension_look(struct suspension *suspension)
{
	suspension->stopped_looks =
		is_stopped(suspension->program) ? suspension->stopped_looks + 1 : 0;
	pid_t foreground = tcgetpgrp(suspension->terminal);
	// Only a shell with job control gives sear a group of its own, and will continue it.
	if (suspension->stopped_looks < LOOKS_BEFORE_STOP || suspension->waker ||
	    getpgrp() == getpgid(getppid()) ||
	    (foreground != getpgrp() && foreground != getpgid(suspension->program)))
		return;
	suspension->foreground = foreground == getpgrp() ? suspension->foreground : foreground;
	suspension->waker = start_waker(suspension->program);
	if (!suspension->waker)
		return;
	kill(getpid(), SIGTSTP);
}

void suspension_end(struct suspension *suspension)
{
	if (suspension->foreground && tcgetpgrp(suspension->terminal) == getpgrp() &&
	    tcsetpgrp(suspension->terminal, suspension->foreground) == 0)
		suspension->foreground = 0;
	end_waker(suspension);
	suspension->stopped_looks = 0;
}

void suspension_release(struct suspension *suspension)
{
	end_waker(suspension);
	fd_close(&suspension->terminal);
}
