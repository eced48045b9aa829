#include "process/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "process/limits.h"
#include "process/signals.h"

// The memory that a child may still touch between reporting its peak size and its exec.
enum { LAST_STEPS_MEMORY = 512 * 1024 };

static void report_memory(int gate)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_SELF, &usage);
	uint64_t memory = usage.ru_maxrss * UINT64_C(1024) + LAST_STEPS_MEMORY;
	send(gate, &memory, sizeof(memory), MSG_NOSIGNAL);
}

static int execute_instead(const struct launch *launch, char *path)
{
	char start[128];
	if (access(path, X_OK) != 0 || !read_script_start(path, start, sizeof(start)) ||
	    text_starts_with(start, "#!"))
		return launch->run_instead(launch->context, path, launch->command);
	AUTO_ARRAY ARRAY(char *) words = { 0 };
	array_push(&words, "/bin/sh");
	array_push(&words, path);
	for (char *const *word = launch->command; *word;)
		array_push(&words, *++word);
	return launch->run_instead(launch->context, words.items[0], words.items);
}

// Unlike execvp(), this does not hand a damaged binary to the shell as a script.
static int execute(const struct launch *launch, int gate)
{
	char *const *command = launch->command;
	AUTO_FREE char *path = find_program(command[0]);
	report_memory(gate);
	if (!path)
		return ENOENT;
	if (launch->run_instead)
		return execute_instead(launch, path);
	execv(path, command);
	int os_code = errno;
	char start[128];
	if (os_code == ENOEXEC && read_script_start(path, start, sizeof(start)))
		execvp(path, command);
	return os_code;
}

void launch_apply(const struct launch *launch)
{
	limits_restore();
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		putenv(*variable);
	if (launch->folder && chdir(launch->folder) != 0)
		_exit(STATUS_OWN_FAILURE);
}

static _Noreturn void run_child(const struct launch *launch, int gate)
{
	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(STATUS_OWN_FAILURE);
	signals_restore();
	launch_apply(launch);
	int os_code = execute(launch, gate);
	send(gate, &os_code, sizeof(os_code), MSG_NOSIGNAL);
	_exit(STATUS_CANNOT_EXECUTE);
}

struct error *child_prepare(const struct launch *launch, struct child **out)
{
	char *const *command = launch->command;
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
		return error_os(errno, "cannot start %s", command[0]);
	sigset_t all;
	sigset_t mask;
	sigfillset(&all);
	signals_hold();
	sigprocmask(SIG_SETMASK, &all, &mask);
	pid_t pid = fork();
	int os_code = errno;
	if (pid == 0) {
		close(gate[0]);
		run_child(launch, gate[1]);
	}
	close(gate[1]);
	struct error *err = pid < 0 ? error_os(os_code, "cannot start %s", command[0])
				    : signals_pass_to(pid, command);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (err) {
		close(gate[0]);
		if (pid > 0)
			TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
		return err;
	}
	*out = NEW(struct child);
	**out = (struct child){ .command = command,
				.pid = pid,
				.gate = gate[0],
				.exit_fd = (int)syscall(SYS_pidfd_open, pid, 0),
				.status = STATUS_OWN_FAILURE };
	return NULL;
}

struct error *child_fail(struct child *child, int os_code)
{
	child_wait(child);
	child->exec_failed = true;
	child->status = os_code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
	return explain_exec_failure(child->command[0], os_code);
}

struct error *child_start(struct child *child)
{
	child->started = true;
	int os_code = 0;
	// A successful exec closes the other end.
	if (send(child->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(child->gate, &child->memory_before_exec, sizeof(uint64_t))) >
		    0 &&
	    TEMP_FAILURE_RETRY(read(child->gate, &os_code, sizeof(os_code))) != sizeof(os_code))
		os_code = 0;
	fd_close(&child->gate);
	return os_code ? child_fail(child, os_code) : NULL;
}

static uint64_t timeval_to_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

uint64_t usage_cpu_ns(const struct rusage *usage)
{
	return timeval_to_ns(usage->ru_utime) + timeval_to_ns(usage->ru_stime);
}

void child_wait(struct child *child)
{
	siginfo_t info;
	if (child->ended)
		return;
	// Wait without reaping at first. The pid stays reserved until signal forwarding has
	// stopped, so no signal can be passed to an unrelated process.
	TEMP_FAILURE_RETRY(waitid(P_PID, child->pid, &info, WEXITED | WNOWAIT));
	child->end_ns = clock_now_ns();
	signals_forget_child();
	child->ended = true;
	int status;
	if (TEMP_FAILURE_RETRY(wait4(child->pid, &status, 0, &child->usage)) < 0)
		return;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	if (child->signal == SIGINT)
		signals_note_death_by_sigint();
	child->status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
	child->user_ns = timeval_to_ns(child->usage.ru_utime);
	child->kernel_ns = timeval_to_ns(child->usage.ru_stime);
}

bool child_poll(struct child *child)
{
	// If one of our threads traces the child, its ptrace stops show here too, and must be left
	// for that thread to read.
	siginfo_t info = { 0 };
	if (!child->ended && (waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
			      (info.si_pid && info.si_code != CLD_TRAPPED)))
		child_wait(child);
	return child->ended;
}

bool child_wait_for(struct child *child, uint64_t timeout_ns)
{
	uint64_t end_ns = clock_now_ns() + timeout_ns;
	for (uint64_t now_ns; !child_poll(child) && (now_ns = clock_now_ns()) < end_ns;) {
		struct timespec left =
			timespec_from_ns(child->exit_fd < 0 ? NS_PER_MS : end_ns - now_ns);
		ppoll(&(struct pollfd){ child->exit_fd, POLLIN }, 1, &left, NULL);
	}
	return child->ended;
}

void child_free(struct child *child)
{
	if (!child)
		return;
	fd_close(&child->gate);
	if (!child->started)
		child_wait(child);
	if (!child->ended)
		signals_forget_child();
	fd_close(&child->exit_fd);
	free(child);
}
