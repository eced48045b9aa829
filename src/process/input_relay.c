// A pipe or a socket lets us look at its next bytes without taking them. We put those into the
// program's pipe, see how many leave it, and only then take as many from the real input. A terminal
// allows no such look, so a line is taken from it only when the program waits for one.
#include "process/input_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "process/input_demand.h"

#define SHORTEST_PAUSE_NS (50 * NS_PER_US)
#define LONGEST_PAUSE_NS (100 * NS_PER_MS)

enum { BLOCK_SIZE = 1 << 16 };

enum source { FROM_PIPE, FROM_STREAM, FROM_MESSAGES, FROM_TERMINAL };

struct relay {
	enum source source;
	int control;
	int reads;	// becomes readable when the program reads
	size_t offered; // bytes that went into the program's pipe, and are still in the input too
	off_t replayed, replay_end; // of what earlier runs have put into the copy
	bool has_copy;
	bool is_wanted; // the program has tried to read since we last wrote
	bool was_empty;
	char bytes[BLOCK_SIZE];
};

static bool write_all(int fd, const char *bytes, ssize_t size)
{
	for (ssize_t done = 0; size > 0; bytes += done, size -= done)
		if ((done = TEMP_FAILURE_RETRY(write(fd, bytes, size))) <= 0)
			return false;
	return true;
}

static void add_to_copy(struct relay *relay, ssize_t size)
{
	if (relay->has_copy && !write_all(RELAY_COPY, relay->bytes, size)) {
		fchmod(RELAY_COPY, 0);
		relay->has_copy = false;
	}
}

static size_t bytes_in(int fd)
{
	int count = 0;
	ioctl(fd, FIONREAD, &count);
	return count;
}

// Takes from the real input as many bytes as the program has read. Another reader of the input may
// have been faster, so this must not block.
static void take_what_was_read(struct relay *relay)
{
	size_t unread = bytes_in(RELAY_PROGRAM);
	size_t wanted = relay->offered > unread ? relay->offered - unread : 0;
	if (!wanted)
		return;
	size_t waiting = bytes_in(STDIN_FILENO);
	ssize_t size = relay->source == FROM_PIPE
			       ? read(STDIN_FILENO, relay->bytes, MIN(wanted, waiting))
			       : recv(STDIN_FILENO, relay->bytes, wanted, MSG_DONTWAIT);
	add_to_copy(relay, size);
	// Receiving a part of a message consumes all of it.
	relay->offered = relay->source == FROM_MESSAGES ? 0 : unread;
}

// Feeds the next block of the copy; call it when the program's pipe is empty. Returns false if
// there is no more.
static bool replay_block(struct relay *relay)
{
	ssize_t size = pread(RELAY_COPY, relay->bytes,
			     MIN(relay->replay_end - relay->replayed, BLOCK_SIZE), relay->replayed);
	if (size <= 0 || (size = write(RELAY_PROGRAM, relay->bytes, size)) <= 0)
		return false;
	relay->replayed += size;
	return true;
}

// Puts the input's next bytes into the program's pipe without consuming them. Call it when the pipe
// is empty and the input is readable. Returns as read() does.
static ssize_t offer(struct relay *relay)
{
	if (relay->source == FROM_PIPE)
		return tee(STDIN_FILENO, RELAY_PROGRAM, BLOCK_SIZE, SPLICE_F_NONBLOCK);
	ssize_t size = recv(STDIN_FILENO, relay->bytes, BLOCK_SIZE, MSG_PEEK | MSG_DONTWAIT);
	return size > 0 ? write(RELAY_PROGRAM, relay->bytes, size) : size;
}

// Returns as read() does.
static ssize_t pass_on_line(struct relay *relay)
{
	ssize_t size = read(STDIN_FILENO, relay->bytes, BLOCK_SIZE);
	add_to_copy(relay, size);
	return write_all(RELAY_PROGRAM, relay->bytes, size) ? size : 0;
}

// Linux raises SIGIO for the writers of a pipe when it is read, even if that finds nothing. Kernels
// from 5.5 to 5.13 do so only if it was full, so the callers look again after a pause too.
static int listen_for_reads(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	fcntl(RELAY_PROGRAM, F_SETOWN, getpid());
	fcntl(RELAY_PROGRAM, F_SETFL, O_ASYNC | O_NONBLOCK);
	return signalfd(-1, &set, SFD_NONBLOCK);
}

// A read that finds the pipe empty shows that the program wants more input. A read that only
// empties the pipe does not.
static void notice_reads(struct relay *relay)
{
	bool is_empty = !bytes_in(RELAY_PROGRAM);
	struct signalfd_siginfo info;
	bool was_read = read(relay->reads, &info, sizeof(info)) > 0 && info.ssi_code != SI_USER;
	relay->is_wanted |= was_read && relay->was_empty;
	relay->was_empty = is_empty;
}

// With a pause of 0, waits until the input is readable. Returns false if nobody can read the
// program's pipe any more.
static bool wait_for_news(struct relay *relay, uint64_t pause_ns)
{
	struct pollfd news[] = { { RELAY_PROGRAM },
				 { relay->control, POLLIN },
				 pause_ns ? (struct pollfd){ relay->reads, POLLIN }
					  : (struct pollfd){ STDIN_FILENO, POLLIN } };
	struct timespec pause = timespec_from_ns(pause_ns);
	ppoll(news, COUNT_OF(news), pause_ns ? &pause : NULL, NULL);
	if (news[0].revents || news[1].revents)
		take_what_was_read(relay);
	if (news[1].revents && !news[0].revents) {
		send(relay->control, "", 1, MSG_NOSIGNAL);
		close(relay->control);
		relay->control = -1;
	}
	return !news[0].revents;
}

static enum source source_of_input(void)
{
	int type;
	if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) == 0)
		return type == SOCK_STREAM ? FROM_STREAM : FROM_MESSAGES;
	return isatty(STDIN_FILENO) ? FROM_TERMINAL : FROM_PIPE;
}

void relay_input(bool reads_on)
{
	static struct relay relay;
	relay = (struct relay){ source_of_input(), RELAY_CONTROL, listen_for_reads(),
				.has_copy = true, .was_empty = true };
	relay.replay_end = lseek(RELAY_COPY, 0, SEEK_END);
	for (uint64_t pause_ns = 1; wait_for_news(&relay, pause_ns);) {
		notice_reads(&relay);
		uint64_t longer_ns = MIN(MAX(2 * pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
		if (!relay.was_empty) {
			pause_ns = longer_ns;
			continue;
		}
		take_what_was_read(&relay);
		if (replay_block(&relay)) {
			pause_ns = SHORTEST_PAUSE_NS;
			continue;
		}
		if (!reads_on)
			return;
		pause_ns = 0;
		if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) <= 0)
			continue;
		if (relay.source == FROM_TERMINAL && !relay.is_wanted &&
		    !input_is_awaited(RELAY_PROGRAM)) {
			pause_ns = longer_ns;
			continue;
		}
		ssize_t size = relay.source == FROM_TERMINAL ? pass_on_line(&relay) : offer(&relay);
		if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
			return;
		relay.offered = relay.source == FROM_TERMINAL ? 0 : MAX(size, 0);
		relay.is_wanted = relay.was_empty = false;
		pause_ns = SHORTEST_PAUSE_NS;
	}
}
