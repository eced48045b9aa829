#include "process/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "base/thread.h"
#include "base/title.h"

// sear sends this to learn when the witness has reported everything. Linux delivers the pending
// signal with the lowest number first, so this one comes after all others.
#define QUESTION SIGRTMAX

// A report is one byte: a signal's number, or ANSWER in reply to QUESTION.
enum { ANSWER = 0, PATIENCE_MS = 1000 };

// Linux signals a group one member after the other, under a lock that setpgid() also takes. The
// call itself fails, as no process may move its parent.
static void wait_until_all_members_have_it(pid_t parent)
{
	setpgid(parent, 0);
}

static _Noreturn void report_signals(char *const *command, pid_t parent, int reports)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent || dup2(reports, STDIN_FILENO) < 0)
		_exit(0);
	close_descriptors_from(STDIN_FILENO + 1);
	// `pkill -f app` reaches the program and sear, so it must reach the witness too.
	title_set("signal-witness", command);
	thread_prefer_low_latency();
	sigset_t all;
	sigfillset(&all);
	for (siginfo_t info;;) {
		if (sigwaitinfo(&all, &info) < 0 ||
		    (info.si_pid == parent && info.si_signo != QUESTION))
			continue;
		uint8_t report = info.si_pid == parent ? ANSWER : info.si_signo;
		if (report != ANSWER)
			wait_until_all_members_have_it(parent);
		if (write(STDIN_FILENO, &report, 1) != 1)
			_exit(0);
	}
}

struct error *witness_start(char *const *command, struct witness *out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_os(errno, "cannot start %s", command[0]);
	pid_t parent = getpid();
	pid_t pid = fork();
	int os_code = errno;
	if (pid == 0)
		report_signals(command, parent, ends[1]);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_os(os_code, "cannot start %s", command[0]);
	}
	*out = (struct witness){ pid, ends[0] };
	return NULL;
}

int witness_next(struct witness *witness)
{
	struct pollfd news = { witness->reports, POLLIN };
	while (witness->reports >= 0 &&
	       TEMP_FAILURE_RETRY(poll(&news, 1, witness->is_asked ? PATIENCE_MS : 0)) > 0) {
		uint8_t report;
		if (read(witness->reports, &report, 1) != 1)
			fd_close(&witness->reports);
		else if (report != ANSWER)
			return report;
		witness->is_asked = false;
	}
	witness->is_asked = false;
	return 0;
}

void witness_ask(struct witness *witness)
{
	// SIGCONT comes first because the whole group may have been stopped, and then only sear
	// continued.
	witness->is_asked = witness->reports >= 0 && kill(witness->pid, SIGCONT) == 0 &&
			    kill(witness->pid, QUESTION) == 0;
}

void witness_stop(struct witness *witness)
{
	if (witness->reports >= 0)
		kill(witness->pid, SIGKILL);
	fd_close(&witness->reports);
	TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
}
