#include "process/input_demand.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "process/proc.h"

enum { MAX_WATCHED = 1024, LONG_BITS = sizeof(long) * CHAR_BIT };

struct waiter {
	pid_t tid;
	struct stat pipe;
	uint64_t arguments[2]; // of its system call
};

static int read_entry(pid_t tid, const char *name, struct buffer *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/%s", tid, name);
	return buffer_read_file(out, path);
}

static bool is_the_pipe(const struct waiter *waiter, int fd)
{
	AUTO_FREE char *path = string_format("/proc/%d/fd/%d", waiter->tid, fd);
	struct stat info;
	return stat(path, &info) == 0 && info.st_dev == waiter->pipe.st_dev &&
	       info.st_ino == waiter->pipe.st_ino;
}

static bool polls_it(const struct waiter *waiter)
{
	struct pollfd watched[MAX_WATCHED];
	size_t size = process_read(waiter->tid, waiter->arguments[0], watched,
				   MIN(waiter->arguments[1], MAX_WATCHED) * sizeof(*watched));
	for (size_t i = 0; i < size / sizeof(*watched); i++)
		if (watched[i].events & (POLLIN | POLLRDNORM) && is_the_pipe(waiter, watched[i].fd))
			return true;
	return false;
}

static bool selects_it(const struct waiter *waiter)
{
	unsigned long set[MAX_WATCHED / LONG_BITS] = { 0 };
	int count = MIN((int)waiter->arguments[0], MAX_WATCHED);
	process_read(waiter->tid, waiter->arguments[1], set,
		     (count + LONG_BITS - 1) / LONG_BITS * sizeof(long));
	for (int fd = 0; fd < count; fd++)
		if (set[fd / LONG_BITS] >> fd % LONG_BITS & 1 && is_the_pipe(waiter, fd))
			return true;
	return false;
}

static bool epolls_it(const struct waiter *waiter)
{
	AUTO_FREE char *name = string_format("fdinfo/%d", (int)waiter->arguments[0]);
	AUTO_FREE char *entry = string_format(" ino:%jx ", (uintmax_t)waiter->pipe.st_ino);
	AUTO_BUFFER struct buffer text = { 0 };
	return !read_entry(waiter->tid, name, &text) && strstr(buffer_text(&text), entry);
}

static bool waits_in_call(const struct waiter *waiter, long number)
{
	switch (number) {
	case SYS_read:
	case SYS_readv:
	case SYS_preadv2:
	case SYS_splice:
	case SYS_tee:
	case SYS_vmsplice:
		return is_the_pipe(waiter, (int)waiter->arguments[0]);
#ifdef SYS_poll // The newer architectures have only the second of each pair.
	case SYS_poll:
#endif
	case SYS_ppoll:
		return polls_it(waiter);
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return selects_it(waiter);
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
#endif
	case SYS_epoll_pwait:
		return epolls_it(waiter);
	case SYS_io_uring_enter:
		return is_the_pipe(waiter, STDIN_FILENO);
	case SYS_restart_syscall: // poll() after a stop, with its arguments still in place
		return polls_it(waiter);
	default:
		return false;
	}
}

static bool waits(struct waiter *waiter)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (!read_entry(waiter->tid, "syscall", &text)) {
		// The number and the arguments, or "running".
		char *at = buffer_text(&text);
		long number = strtol(at, &at, 10);
		for (size_t i = 0; i < COUNT_OF(waiter->arguments); i++)
			waiter->arguments[i] = strtoull(at, &at, 16);
		return at != text.items && waits_in_call(waiter, number);
	}
	// Yama hides the `syscall` file from all but a process's ancestors. `wchan` at least names
	// the kernel function in which the thread waits.
	text.count = 0;
	read_entry(waiter->tid, "wchan", &text);
	const char *place = buffer_text(&text);
	return is_the_pipe(waiter, STDIN_FILENO) &&
	       (strstr(place, "pipe") || strstr(place, "poll") || strstr(place, "select"));
}

bool input_is_awaited(int fd)
{
	struct waiter waiter = { 0 };
	AUTO_ARRAY struct pid_list processes = { 0 };
	AUTO_ARRAY struct pid_list threads = { 0 };
	fstat(fd, &waiter.pipe);
	list_processes(&processes);
	array_for_each (pid, &processes)
		if (*pid != getpid() && getpgid(*pid) == getpgrp())
			list_threads(*pid, &threads);
	array_for_each (tid, &threads) {
		waiter.tid = *tid;
		if (waits(&waiter))
			return true;
	}
	return false;
}
