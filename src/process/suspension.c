#include "process/suspension.h"

#include <fcntl.h>
#include <signal.h>

#include "base/cleanup.h"
#include "process/proc.h"

// At the first look, a stop of the whole job may be about to reach sear too.
enum { LOOKS_BEFORE_STOP = 2 };

struct suspension suspension_init(pid_t program)
{
	return (struct suspension){ program, open("/dev/tty",
						  O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) };
}

void suspension_look(struct suspension *suspension)
{
	struct thread_status status;
	bool is_stopped = thread_status_read(suspension->program, &status) && status.state == 'T';
	suspension->stopped_looks = is_stopped ? suspension->stopped_looks + 1 : 0;
	pid_t foreground = tcgetpgrp(suspension->terminal);
	// Only a shell with job control gives sear a group of its own, and will continue it.
	if (suspension->stopped_looks != LOOKS_BEFORE_STOP || getpgrp() == getpgid(getppid()) ||
	    (foreground != getpgrp() && foreground != getpgid(suspension->program)))
		return;
	suspension->foreground = foreground == getpgrp() ? 0 : foreground;
	kill(getpid(), SIGTSTP);
}

void suspension_end(struct suspension *suspension)
{
	if (suspension->foreground && tcgetpgrp(suspension->terminal) == getpgrp())
		tcsetpgrp(suspension->terminal, suspension->foreground);
	suspension->foreground = 0;
	suspension->stopped_looks = 0;
}

void suspension_release(struct suspension *suspension)
{
	fd_close(&suspension->terminal);
}
