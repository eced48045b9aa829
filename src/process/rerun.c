#include "process/rerun.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

static bool write_all(int fd, const char *bytes, ssize_t size)
{
	for (ssize_t done = 0; size > 0; bytes += done, size -= done)
		if ((done = TEMP_FAILURE_RETRY(write(fd, bytes, size))) <= 0)
			return false;
	return true;
}

// False once nobody is left to pass it to.
static bool wait_for_input(int program)
{
	struct pollfd ends[] = { { STDIN_FILENO, POLLIN }, { program } };
	return TEMP_FAILURE_RETRY(poll(ends, COUNT_OF(ends), -1)) > 0 && !ends[1].revents;
}

// Keeps none of sear's other descriptors, as it may outlive sear.
static void keep_only(int *program, int *copy)
{
	*program = dup2(*program, STDOUT_FILENO);
	*copy = dup2(*copy, STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
}

// Whatever the program may have read is in the copy by then. If the copy fails, it loses its
// permissions, which tells the parent. If sear is killed, the program still gets all its input.
static _Noreturn void relay_input(int program, int copy)
{
	keep_only(&program, &copy);
	signal(SIGXFSZ, SIG_IGN);
	char bytes[1 << 16];
	for (ssize_t size;
	     wait_for_input(program) &&
	     (size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, sizeof(bytes)))) > 0;) {
		if (copy >= 0 && !write_all(copy, bytes, size)) {
			fchmod(copy, 0);
			copy = -1;
		}
		if (!write_all(program, bytes, size))
			break;
	}
	_exit(0);
}

// Devices give what they give, and a job in the background must not read its terminal.
static bool needs_copy(void)
{
	struct stat info;
	if (isatty(STDIN_FILENO))
		return tcgetpgrp(STDIN_FILENO) == getpgrp();
	return fstat(STDIN_FILENO, &info) == 0 &&
	       (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
}

static FILE *open_scratch(void)
{
	FILE *file = tmpfile();
	if (file)
		fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
	return file;
}

struct error *rerun_begin_first(struct rerun *out)
{
	*out = (struct rerun){ .start = lseek(STDIN_FILENO, 0, SEEK_CUR) };
	for (int fd = 0; fd < 3; fd++)
		out->saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	if (!needs_copy())
		return NULL;
	int ends[2];
	if (!(out->copy = open_scratch()) || pipe2(ends, O_CLOEXEC) != 0)
		return error_advise(error_os(errno, "cannot keep the input for the second pass"),
				    "give it as a file, with < FILE");
	out->relay = fork();
	if (out->relay == 0) {
		close(ends[0]);
		relay_input(ends[1], fileno(out->copy));
	}
	struct error *err = out->relay < 0 ? error_os(errno, "cannot pass on the input") : NULL;
	dup2(ends[0], STDIN_FILENO);
	close(ends[0]);
	close(ends[1]);
	return err;
}

struct error *rerun_begin_second(struct rerun *rerun)
{
	AUTO(fd_close) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (nowhere < 0)
		return error_os(errno, "cannot open /dev/null");
	struct stat info;
	if (rerun->copy) {
		rerun->lost_input =
			fstat(fileno(rerun->copy), &info) != 0 || !(info.st_mode & 0777);
		dup2(fileno(rerun->copy), STDIN_FILENO);
		rerun->start = 0;
	}
	if (rerun->start >= 0)
		lseek(STDIN_FILENO, rerun->start, SEEK_SET);
	rerun->errors = open_scratch();
	dup2(nowhere, STDOUT_FILENO);
	dup2(rerun->errors ? fileno(rerun->errors) : nowhere, STDERR_FILENO);
	return NULL;
}

void rerun_end(struct rerun *rerun)
{
	if (rerun->relay > 0) {
		kill(rerun->relay, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(rerun->relay, NULL, 0));
		rerun->relay = 0;
	}
	for (int fd = 0; fd < 3; fd++)
		if (rerun->saved[fd] > 0)
			dup2(rerun->saved[fd], fd);
}

char *rerun_last_words(const struct rerun *rerun)
{
	char tail[200];
	off_t size = rerun->errors ? lseek(fileno(rerun->errors), 0, SEEK_END) : 0;
	off_t start = MAX(0, size - (off_t)sizeof(tail));
	ssize_t got = size > 0 ? pread(fileno(rerun->errors), tail, sizeof(tail), start) : 0;
	while (got > 0 && strchr("\r\n", tail[got - 1]))
		got--;
	if (got <= 0)
		return string_copy("");
	const char *line_end = memrchr(tail, '\n', got);
	const char *line = line_end ? line_end + 1 : tail;
	return string_copy_n(line, tail + got - line);
}

void rerun_release(struct rerun *rerun)
{
	rerun_end(rerun);
	for (int fd = 0; fd < 3; fd++)
		if (rerun->saved[fd] > 0)
			close(rerun->saved[fd]);
	file_close(&rerun->copy);
	file_close(&rerun->errors);
}
