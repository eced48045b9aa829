#include "process/rerun.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

struct error *rerun_begin_first(struct rerun *out)
{
	*out = (struct rerun){ 0 };
	return input_replay_begin_first(REPLAY_ONLY, &out->input);
}

struct error *rerun_begin_second(struct rerun *rerun)
{
	struct error *err = input_replay_begin_again(&rerun->input);
	if (err)
		return err;
	AUTO(fd_close) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (nowhere < 0)
		return error_os(errno, "cannot open /dev/null");
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if ((rerun->saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
			return error_os(errno, "cannot hide the output");
	if ((rerun->errors = tmpfile()))
		fcntl(fileno(rerun->errors), F_SETFD, FD_CLOEXEC);
	dup2(nowhere, STDOUT_FILENO);
	dup2(rerun->errors ? fileno(rerun->errors) : nowhere, STDERR_FILENO);
	return NULL;
}

void rerun_end(struct rerun *rerun)
{
	input_replay_end(&rerun->input);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (rerun->saved[fd] > 0) {
			dup2(rerun->saved[fd], fd);
			close(rerun->saved[fd]);
		}
		rerun->saved[fd] = 0;
	}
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
	input_replay_release(&rerun->input);
	file_close(&rerun->errors);
}
