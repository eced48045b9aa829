#include "process/input_replay.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/descriptors.h"
#include "base/title.h"
#include "process/input_relay.h"

// Whether the input must be saved for later runs. Devices other than a terminal are not replayed,
// and a job in the background must not read its terminal.
static bool needs_copy(enum replay_mode mode)
{
	struct stat info;
	int listens = 0;
	if (isatty(STDIN_FILENO))
		return mode == REPLAY_ONLY && tcgetpgrp(STDIN_FILENO) == getpgrp();
	getsockopt(STDIN_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &listens,
		   &(socklen_t){ sizeof(listens) });
	return fstat(STDIN_FILENO, &info) == 0 &&
	       (S_ISFIFO(info.st_mode) || (S_ISSOCK(info.st_mode) && !listens));
}

// The relay outlives sear if the program does. It blocks the signals that go to the process group,
// since the program may survive them.
static _Noreturn void become_relay(bool reads_on, int program, int copy, int control)
{
	sigset_t signals;
	sigfillset(&signals);
	sigdelset(&signals, SIGTTIN);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	// None of these descriptors is below 3, so only the last dup2() can overwrite one of them,
	// and by then the others have been moved.
	int ends[] = { [RELAY_PROGRAM] = program, [RELAY_COPY] = copy, [RELAY_CONTROL] = control };
	for (int fd = RELAY_PROGRAM; fd <= RELAY_CONTROL; fd++)
		dup2(ends[fd], fd);
	close_descriptors_from(RELAY_CONTROL + 1);
	title_set("input-relay", NULL);
	relay_input(reads_on);
	_exit(0);
}

// Makes our standard input a pipe that a relay writes to.
static struct error *start_relay(struct input_replay *replay, bool reads_on)
{
	int ends[4] = { -1, -1, -1, -1 }; // the pipe and the socket
	bool has_ends = pipe2(ends, O_CLOEXEC) == 0 &&
			socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends + 2) == 0;
	pid_t pid = has_ends ? fork() : -1;
	if (pid == 0)
		become_relay(reads_on, ends[1], fileno(replay->copy), ends[3]);
	int os_code = pid < 0 ? errno : 0;
	if (!os_code) {
		dup2(ends[0], STDIN_FILENO);
		replay->relay = pid;
		replay->control = fd_take(&ends[2]);
	}
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		fd_close(&ends[i]);
	return os_code ? error_os(os_code, "cannot pass on the input") : NULL;
}

struct error *input_replay_begin_first(enum replay_mode mode, struct input_replay *out)
{
	*out = (struct input_replay){ mode, .start = isatty(STDIN_FILENO)
							     ? -1
							     : lseek(STDIN_FILENO, 0, SEEK_CUR) };
	if (!needs_copy(mode))
		return NULL;
	if ((out->saved = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)) < 0 || !(out->copy = tmpfile()))
		return error_advise(error_os(errno, "cannot keep the input for another run"),
				    "give it as a file, with < FILE");
	fcntl(fileno(out->copy), F_SETFD, FD_CLOEXEC);
	return start_relay(out, true);
}

struct error *input_replay_begin_again(struct input_replay *replay)
{
	replay->is_replaying = true;
	if (replay->copy)
		return start_relay(replay, replay->mode == REPLAY_AND_READ_ON);
	if (replay->start >= 0)
		lseek(STDIN_FILENO, replay->start, SEEK_SET);
	return NULL;
}

// A process that the run has left behind may still want its input, and then the relay stays.
static void end_relay(struct input_replay *replay)
{
	char stays;
	shutdown(replay->control, SHUT_WR);
	if (TEMP_FAILURE_RETRY(read(replay->control, &stays, 1)) != 1)
		TEMP_FAILURE_RETRY(waitpid(replay->relay, NULL, 0));
	close(replay->control);
	replay->relay = 0;
}

void input_replay_end(struct input_replay *replay)
{
	if (replay->start >= 0 && replay->is_replaying)
		lseek(STDIN_FILENO, replay->end, SEEK_SET);
	else if (replay->start >= 0)
		replay->end = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (!replay->relay)
		return;
	dup2(replay->saved, STDIN_FILENO);
	end_relay(replay);
	struct stat info;
	replay->lost_input =
		fstat(fileno(replay->copy), &info) != 0 || !(info.st_mode & ACCESSPERMS);
}

void input_replay_release(struct input_replay *replay)
{
	if (replay->relay)
		input_replay_end(replay);
	if (replay->saved > 0)
		close(replay->saved);
	file_close(&replay->copy);
}
