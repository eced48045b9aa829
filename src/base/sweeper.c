#include "base/sweeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/descriptors.h"
#include "base/title.h"

struct sweeper sweeper_start(void (*sweep)(const void *context), const void *context)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return (struct sweeper){ 0 };
	sigset_t all;
	sigset_t mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	pid_t pid = fork();
	if (pid == 0) {
		dup2(ends[0], STDIN_FILENO);
		close_descriptors_from(STDIN_FILENO + 1);
		title_set("file-sweeper", NULL);
		char nothing;
		if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1)) == 0)
			sweep(context);
		_exit(0);
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return (struct sweeper){ 0 };
	}
	setpgid(pid, pid);
	return (struct sweeper){ pid, ends[1] };
}

void sweeper_cancel(struct sweeper *sweeper)
{
	if (sweeper->pid && kill(sweeper->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(sweeper->pid, NULL, 0));
	sweeper_release(sweeper);
}

void sweeper_release(struct sweeper *sweeper)
{
	if (sweeper->pid)
		close(sweeper->lifeline);
	*sweeper = (struct sweeper){ 0 };
}
