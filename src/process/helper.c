#include "process/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "process/signals.h"

static _Noreturn void become(char *const *command, int output, int errors)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(nothing, STDIN_FILENO);
	dup2(output < 0 ? nothing : output, STDOUT_FILENO);
	dup2(errors < 0 ? nothing : errors, STDERR_FILENO);
	execvp(command[0], command);
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", command[0], strerror(errno));
	_exit(STATUS_CANNOT_EXECUTE);
}

static void collect(int output_fd, int errors_fd, struct buffer *output, struct buffer *errors)
{
	struct pollfd streams[] = { { output_fd, POLLIN, 0 }, { errors_fd, POLLIN, 0 } };
	while ((streams[0].fd >= 0 || streams[1].fd >= 0) &&
	       TEMP_FAILURE_RETRY(poll(streams, 2, -1)) > 0) {
		for (size_t i = 0; i < COUNT_OF(streams); i++) {
			if (!streams[i].revents)
				continue;
			char bytes[4096];
			ssize_t got = TEMP_FAILURE_RETRY(read(streams[i].fd, bytes, sizeof(bytes)));
			struct buffer *kept = i ? errors : output;
			if (got <= 0)
				streams[i].fd = -1;
			else if (kept)
				buffer_add(kept, bytes, got);
			if (got > 0 && i)
				fwrite(bytes, 1, got, stderr);
		}
	}
}

struct error *helper_run(const struct launch *launch, struct buffer *output, struct buffer *errors,
			 int *status)
{
	int ends[4] = { -1, -1, -1, -1 }; // the two pipes
	// If SIGCHLD were ignored, the status would be lost.
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	bool has_pipes =
		pipe2(ends, O_CLOEXEC) == 0 && (!errors || pipe2(ends + 2, O_CLOEXEC) == 0);
	pid_t pid = has_pipes ? fork() : -1;
	int os_code = errno;
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		signals_restore();
		launch_apply(launch);
		become(launch->command, ends[1], errors ? ends[3] : STDERR_FILENO);
	}
	fd_close(&ends[1]);
	fd_close(&ends[3]);
	int outcome = 0;
	if (pid > 0) {
		collect(ends[0], ends[2], output, errors);
		TEMP_FAILURE_RETRY(waitpid(pid, &outcome, 0));
	}
	fd_close(&ends[0]);
	fd_close(&ends[2]);
	signal(SIGCHLD, inherited);
	*status = WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
	return pid < 0 ? error_os(os_code, "cannot start %s", launch->command[0]) : NULL;
}

void helper_start_detached(char *const *command)
{
	pid_t pid = fork();
	if (pid == 0) {
		sigset_t none;
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		signal(SIGPIPE, SIG_DFL);
		setsid();
		if (fork() == 0)
			become(command, -1, -1);
		_exit(0);
	}
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}
