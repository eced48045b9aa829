// The table of system calls that blocking.c makes. A new call is one row of CALLS.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum kind {
	LONG,	  // keeps the kernel busy for milliseconds, and needs no peer to end
	SENDS,	  // gives `size` bytes of `pattern` to a slow reader
	RECEIVES, // takes them from a slow writer, into `buffer`
	WAITS,	  // sleeps until the peer wakes it
	TIMED,	  // the same, or until `timeout_ms` have passed
};

// Each row has a name, a kind, what the calling thread prepares, the call, and how the peer wakes
// it. glibc 2.41's getrandom() is no plain system call: it blocks signals for a moment.
// clang-format off
#define CALLS(ROW) \
	ROW(read_zero, LONG, open_device("/dev/zero", LARGE), read(near, buffer, size), ) \
	ROW(readv_zero, LONG, open_device("/dev/zero", LARGE), readv(near, halves(buffer), 2), ) \
	ROW(read_urandom, LONG, open_device("/dev/urandom", LARGE / 8), read(near, buffer, size), ) \
	ROW(getrandom, LONG, size = LARGE / 8, syscall(SYS_getrandom, buffer, size, 0), ) \
	ROW(forks, LONG, size = 3, repeat(fork_and_wait), ) \
	ROW(handlers, LONG, size = 100, repeat(enter_handler), ) \
	ROW(write_pipe, SENDS, open_pipe(&far, &near), write(near, pattern, size), ) \
	ROW(writev_pipe, SENDS, open_pipe(&far, &near), writev(near, halves(pattern), 2), ) \
	ROW(write_socket, SENDS, open_sockets(), write(near, pattern, size), ) \
	ROW(send_timeout, SENDS, limit(open_sockets(), SO_SNDTIMEO), send(near, pattern, size, 0), ) \
	ROW(sendmsg, SENDS, open_sockets(), sendmsg(near, message(pattern), 0), ) \
	ROW(sendfile, SENDS, fill_file(), sendfile(near, extra, &(off_t){ 0 }, size), ) \
	ROW(splice, SENDS, fill_pipe(), splice(extra, NULL, near, NULL, size, 0), ) \
	ROW(recv_all, RECEIVES, open_sockets(), recv(near, buffer, size, MSG_WAITALL), ) \
	ROW(recvmsg_all, RECEIVES, open_sockets(), recvmsg(near, message(buffer), MSG_WAITALL), ) \
	ROW(read_pipe, WAITS, open_pipe(&near, &far), read(near, buffer, 9), send_byte()) \
	ROW(recv, WAITS, open_sockets(), recv(near, buffer, 9, 0), send_byte()) \
	ROW(accept, WAITS, listen_locally(), (extra = accept(near, NULL, NULL)) < 0 ? -1 : 0, connect_locally()) \
	ROW(flock, WAITS, lock_file(), flock(near, LOCK_EX), flock(far, LOCK_UN)) \
	ROW(futex, WAITS, word = 0, futex(FUTEX_WAIT, 0, NULL), futex(FUTEX_WAKE, 1, NULL)) \
	ROW(msgrcv, WAITS, open_queue(), msgrcv(queue, buffer, 8, 0, 0), msgsnd(queue, (long[]){ 1, 2 }, 8, 0)) \
	ROW(pause, WAITS, , pause(), kill(getpid(), WAKE_SIGNAL)) \
	ROW(sigsuspend, WAITS, , sigsuspend(&usual_mask), kill(getpid(), WAKE_SIGNAL)) \
	ROW(waitpid, WAITS, start_child(), waitpid(child, NULL, 0) < 0 ? -1 : 0, send_byte()) \
	ROW(recv_timeout, TIMED, limit(open_sockets(), SO_RCVTIMEO), recv(near, buffer, 9, 0), send_byte()) \
	ROW(read_timeout, TIMED, limit(open_sockets(), SO_RCVTIMEO), read(near, buffer, 9), send_byte()) \
	ROW(epoll_wait, TIMED, open_epoll(), epoll_wait(extra, &event, 1, timeout_ms), send_byte()) \
	ROW(epoll_pwait, TIMED, open_epoll(), epoll_pwait(extra, &event, 1, timeout_ms, &usual_mask), send_byte()) \
	ROW(poll, TIMED, open_sockets(), poll(&(struct pollfd){ near, POLLIN, 0 }, 1, timeout_ms), send_byte()) \
	ROW(ppoll, TIMED, open_sockets(), ppoll(&(struct pollfd){ near, POLLIN, 0 }, 1, span(), &usual_mask), send_byte()) \
	ROW(select, TIMED, open_sockets(), select(near + 1, near_set(), NULL, NULL, span_in_us()), send_byte()) \
	ROW(nanosleep, TIMED, , nanosleep(span(), NULL), kill(getpid(), WAKE_SIGNAL)) \
	ROW(futex_timeout, TIMED, word = 0, futex(FUTEX_WAIT, 0, span()), futex(FUTEX_WAKE, 1, NULL)) \
	ROW(semtimedop, TIMED, open_semaphore(), semtimedop(semaphore, step(-1), 1, span()), semop(semaphore, step(1), 1)) \
	ROW(sigtimedwait, TIMED, , sigtimedwait(&usual_mask, NULL, span()), kill(getpid(), AWAITED_SIGNAL))
// clang-format on

enum {
	CHUNK = 64 << 10,
	SMALL = 4 * CHUNK,
	LARGE = 8 << 20,
	// This one has a handler, and the next is always blocked.
	WAKE_SIGNAL = SIGUSR2,
	AWAITED_SIGNAL = SIGVTALRM,
};

static unsigned char pattern[LARGE], buffer[LARGE];
static sigset_t usual_mask;

// What one call works on. `near` is the calling thread's end of a channel, and `far` the peer's.
static int near = -1, far = -1, extra = -1, semaphore = -1, queue = -1;
static pid_t child;
static size_t size;
static int timeout_ms, word;
static struct epoll_event event;

static long must(long result)
{
	if (result < 0) {
		perror("blocking");
		exit(2);
	}
	return result;
}

static struct timespec *span(void)
{
	static struct timespec time;
	time = (struct timespec){ timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	return &time;
}

static struct timeval *span_in_us(void)
{
	static struct timeval time;
	TIMESPEC_TO_TIMEVAL(&time, span());
	return &time;
}

static struct iovec *halves(unsigned char *bytes)
{
	static struct iovec parts[2];
	parts[0] = (struct iovec){ bytes, size / 2 };
	parts[1] = (struct iovec){ bytes + size / 2, size / 2 };
	return parts;
}

static struct msghdr *message(unsigned char *bytes)
{
	static struct msghdr header;
	header = (struct msghdr){ .msg_iov = halves(bytes), .msg_iovlen = 2 };
	return &header;
}

static fd_set *near_set(void)
{
	static fd_set set;
	FD_ZERO(&set);
	FD_SET(near, &set);
	return &set;
}

static struct sembuf *step(short change)
{
	static _Thread_local struct sembuf operation;
	operation.sem_op = change;
	return &operation;
}

static long futex(int operation, int value, const struct timespec *time)
{
	// A wait that is restarted just as the peer wakes it must not sleep for ever.
	if (operation == FUTEX_WAKE)
		__atomic_store_n(&word, 1, __ATOMIC_SEQ_CST);
	return syscall(SYS_futex, &word, operation, value, time, NULL, 0);
}

static void open_device(const char *path, size_t bytes)
{
	near = (int)must(open(path, O_RDONLY));
	size = bytes;
}

static void open_pipe(int *reader, int *writer)
{
	int ends[2];
	must(pipe(ends));
	must(fcntl(ends[0], F_SETPIPE_SZ, CHUNK));
	*reader = ends[0];
	*writer = ends[1];
}

static int open_sockets(void)
{
	int ends[2];
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	near = ends[0];
	far = ends[1];
	// The kernel doubles this.
	must(setsockopt(near, SOL_SOCKET, SO_SNDBUF, &(int){ CHUNK / 2 }, sizeof(int)));
	return near;
}

static void limit(int socket, int option)
{
	must(setsockopt(socket, SOL_SOCKET, option, span_in_us(), sizeof(struct timeval)));
}

static void fill_file(void)
{
	open_sockets();
	extra = (int)must(memfd_create("pattern", 0));
	must(write(extra, pattern, size));
}

static void fill_pipe(void)
{
	int writer;
	open_sockets();
	open_pipe(&extra, &writer);
	must(fcntl(writer, F_SETPIPE_SZ, (int)size));
	must(write(writer, pattern, size));
	close(writer);
}

static void send_byte(void)
{
	must(write(far, "x", 1));
}

static void listen_locally(void)
{
	near = (int)must(socket(AF_UNIX, SOCK_STREAM, 0));
	// With an empty address, the kernel picks an unused abstract one.
	must(bind(near, &(struct sockaddr){ .sa_family = AF_UNIX }, sizeof(sa_family_t)));
	must(listen(near, 1));
}

static void connect_locally(void)
{
	struct sockaddr_un address;
	socklen_t length = sizeof(address);
	must(getsockname(near, (struct sockaddr *)&address, &length));
	far = (int)must(socket(AF_UNIX, SOCK_STREAM, 0));
	must(connect(far, (struct sockaddr *)&address, length));
}

static void lock_file(void)
{
	char path[64];
	far = (int)must(memfd_create("lock", 0));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", far);
	near = (int)must(open(path, O_RDONLY));
	must(flock(far, LOCK_EX));
}

static void open_queue(void)
{
	queue = (int)must(msgget(IPC_PRIVATE, 0600));
}

static void open_semaphore(void)
{
	semaphore = (int)must(semget(IPC_PRIVATE, 1, 0600));
}

static void open_epoll(void)
{
	open_sockets();
	extra = (int)must(epoll_create1(0));
	must(epoll_ctl(extra, EPOLL_CTL_ADD, near, &(struct epoll_event){ .events = EPOLLIN }));
}

// The child ends when it gets a byte, or when `far` is closed.
static void start_child(void)
{
	open_pipe(&near, &far);
	child = (pid_t)must(fork());
	if (child == 0) {
		close(far);
		_exit(read(near, buffer, 1) < 0);
	}
}

// These two avoid the C library, which may block all signals meanwhile.
static void fork_and_wait(void)
{
	long pid = must(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
	if (pid == 0)
		_exit(0);
	waitpid((pid_t)pid, NULL, 0);
}

static void enter_handler(void)
{
	tgkill(getpid(), gettid(), WAKE_SIGNAL);
}

static long repeat(void (*action)(void))
{
	for (size_t i = 0; i < size; i++)
		action();
	return (long)size;
}

static void release_all(void)
{
	close(near);
	close(far);
	close(extra);
	if (semaphore >= 0)
		semctl(semaphore, 0, IPC_RMID);
	if (queue >= 0)
		msgctl(queue, IPC_RMID, NULL);
	if (child)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	near = far = extra = semaphore = queue = -1;
	child = 0;
}

struct call {
	const char *name;
	enum kind kind;
	void (*prepare)(void);
	long (*enter)(void);
	void (*wake)(void);
};

// clang-format off
#define DEFINE_STEPS(name, kind, preparation, call, waking) \
	static void prepare_##name(void) { preparation; } \
	static long enter_##name(void) { return call; } \
	static void wake_##name(void) { waking; }
#define LIST_STEPS(name, kind, ...) { #name, kind, prepare_##name, enter_##name, wake_##name },

CALLS(DEFINE_STEPS)
static const struct call calls[] = { CALLS(LIST_STEPS) };
// clang-format on
