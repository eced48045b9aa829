#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "process/limits.h"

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

bool child_saw_request_to_end(void)
{
	return asked_to_end;
}

bool child_saw_interrupt(void)
{
	return interrupted;
}

void survive_failed_writes(void)
{
	for (int number = 1; !took_over && number <= SIGSYS; number++)
		sigaction(number, NULL, &first_actions[number]);
	took_over = true;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static void take_over_signals(pid_t child)
{
	survive_failed_writes();
	signal_target = child;
	struct sigaction pass = { .sa_sigaction = pass_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART };
	for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
		sigaction(passed_signals[i], &pass, NULL);
	// If SIGCHLD were ignored, the status would be lost.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);
}

static bool is_file(const char *path)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

// The first executable file, or else the first file.
char *find_program(const char *name)
{
	if (strchr(name, '/'))
		return string_copy(name);
	AUTO_FREE char *folders = string_copy(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
	AUTO_FREE char *first = NULL;
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = string_format("%s/%s", *folder ? folder : ".", name);
		if (is_file(path) && access(path, X_OK) == 0)
			return take(&path);
		if (is_file(path) && !first)
			first = take(&path);
	}
	return take(&first);
}

// Reads the first bytes of a file as text, and says whether they could be a script's.
static bool read_script_start(const char *path, char *start, size_t size)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, start, size - 1);
	start[MAX(got, 0)] = '\0';
	return got >= 0 && strlen(start) == (size_t)got && start[0] != '\x7f';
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
static int execute(const struct launch *launch)
{
	char *const *command = launch->command;
	AUTO_FREE char *path = find_program(command[0]);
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

static _Noreturn void run_child(const struct launch *launch, int gate, const sigset_t *mask)
{
	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(STATUS_OWN_FAILURE);
	for (int number = 1; took_over && number <= SIGSYS; number++)
		sigaction(number, &first_actions[number], NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	launch_apply(launch);
	int os_code = execute(launch);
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
	sigprocmask(SIG_SETMASK, &all, &mask);
	pid_t pid = fork();
	int os_code = errno;
	if (pid == 0) {
		close(gate[0]);
		run_child(launch, gate[1], &mask);
	}
	if (pid > 0)
		take_over_signals(pid);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	close(gate[1]);
	if (pid < 0) {
		close(gate[0]);
		return error_os(os_code, "cannot start %s", command[0]);
	}
	*out = NEW(struct child);
	**out = (struct child){ .command = command,
				.pid = pid,
				.gate = gate[0],
				.exit_fd = (int)syscall(SYS_pidfd_open, pid, 0),
				.status = STATUS_OWN_FAILURE };
	return NULL;
}

static struct error *explain_failure(const char *name, int os_code)
{
	AUTO_FREE char *path = find_program(name);
	char start[128];
	if (os_code == ENOENT && path && is_file(path)) {
		if (!read_script_start(path, start, sizeof(start)) ||
		    !text_starts_with(start, "#!"))
			return error_advise(
				error_new("cannot run %s: its dynamic loader is missing", name),
				"check that it was built for this system");
		start[strcspn(start, "\n")] = '\0';
		return error_advise(
			error_new("cannot run %s: the interpreter in '%s' is missing", name, start),
			strchr(start, '\r') ? "save the script with Unix line ends"
					    : "install it, or correct that line");
	}
	if (os_code == ENOENT && !path && is_file(name))
		return error_advise(error_new("cannot run %s: command not found", name),
				    "for the file in this folder, write ./%s", name);
	if (os_code == ENOENT)
		return error_advise(
			error_new("cannot run %s: %s not found", name, path ? "file" : "command"),
			"check the spelling, and that it is built or installed");
	if (os_code == ENOEXEC)
		return error_advise(
			error_new("cannot run %s: it is damaged, or no program for this machine",
				  name),
			"rebuild it");
	if (os_code == EACCES && path && is_file(path))
		return error_advise(error_new("cannot run %s: it is not executable", name),
				    "allow it with: chmod +x %s", path);
	struct stat info;
	bool is_folder = path && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
	return error_os(is_folder ? EISDIR : os_code, "cannot run %s", name);
}

struct error *child_fail(struct child *child, int os_code)
{
	child_wait(child);
	child->exec_failed = true;
	child->status = os_code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
	return explain_failure(child->command[0], os_code);
}

struct error *child_start(struct child *child)
{
	child->started = true;
	int os_code = 0;
	// A successful exec closes the other end.
	if (send(child->gate, "", 1, MSG_NOSIGNAL) == 1 &&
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
	// Its pid stays reserved until we collect it, so no signal can be passed to a stranger.
	TEMP_FAILURE_RETRY(waitid(P_PID, child->pid, &info, WEXITED | WNOWAIT));
	signal_target = 0;
	child->ended = true;
	int status;
	if (TEMP_FAILURE_RETRY(wait4(child->pid, &status, 0, &child->usage)) < 0)
		return;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
	child->user_ns = timeval_to_ns(child->usage.ru_utime);
	child->kernel_ns = timeval_to_ns(child->usage.ru_stime);
}

bool child_poll(struct child *child)
{
	// The stops of a child that one of our threads traces show here too, and must stay unread.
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
	fd_close(&child->exit_fd);
	free(child);
}
