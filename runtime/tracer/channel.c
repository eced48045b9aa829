#include "channel.h"

#include <errno.h>
#include <fcntl.h>

enum { PATIENCE_NS = 100 * 1000 * 1000, MAILBOX_RETRY_NS = 200 * 1000 };

struct trace_control *control;
// Programs close descriptors that they do not know, so the file is opened each time.
static char memory_path[64];
static bool has_lost_recorder;

void *channel_map(uint64_t offset, size_t size)
{
	if (!channel_is_in_reach())
		return NULL;
	long fd = system_call(SYS_openat, AT_FDCWD, memory_path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	void *memory = system_map(0, size, MAP_SHARED, fd, offset);
	system_call(SYS_close, fd);
	if (memory)
		system_call(SYS_madvise, memory, size, MADV_DONTDUMP);
	return memory;
}

// After sear has ended, or in another /proc, the path may lead to a file of another process.
bool channel_is_in_reach(void)
{
	static const char expected[] = "/memfd:sear-trace";
	char target[sizeof(expected)];
	if (system_call(SYS_readlinkat, AT_FDCWD, memory_path, target, sizeof(target)) !=
	    sizeof(target))
		return false;
	for (size_t i = 0; expected[i]; i++)
		if (target[i] != expected[i]) // NOLINT: the kernel has filled it
			return false;
	return true;
}

bool channel_open(const char *path)
{
	for (size_t i = 0; path[i] && i < sizeof(memory_path) - 1; i++)
		memory_path[i] = path[i];
	struct trace_control *shared = channel_map(0, sizeof(*shared));
	if (shared && shared->version == TRACE_WIRE_VERSION && !LOAD(&shared->closed))
		control = shared;
	return control;
}

bool channel_is_open(void)
{
	return control && !LOAD(&control->closed) && !has_lost_recorder;
}

void channel_ring_doorbell(void)
{
	if (!__atomic_exchange_n(&control->doorbell, 1, __ATOMIC_SEQ_CST))
		system_call(SYS_futex, &control->doorbell, FUTEX_WAKE, 1);
}

static bool recorder_is_gone(void)
{
	if (LOAD(&control->lifeline))
		return LOAD(&control->lifeline) & FUTEX_OWNER_DIED;
	if (system_call(SYS_kill, control->recorder_pid, 0) == -ESRCH)
		return true;
	// A process that was killed has no descriptors, though its id may still be taken.
	return system_call(SYS_faccessat, AT_FDCWD, "/proc/self", F_OK) == 0 &&
	       system_call(SYS_faccessat, AT_FDCWD, memory_path, F_OK) == -ENOENT;
}

static bool wait_for(uint32_t *futex, uint32_t value, long ns)
{
	struct timespec timeout = { 0, ns };
	if (channel_is_open() && system_call(SYS_futex, futex, FUTEX_WAIT, value, &timeout) < 0 &&
	    LOAD(futex) == value && recorder_is_gone())
		has_lost_recorder = true;
	return channel_is_open();
}

bool channel_wait(uint32_t *futex, uint32_t value)
{
	return wait_for(futex, value, PATIENCE_NS);
}

struct ids {
	int32_t pid, tid;
};

static int32_t read_number(const char *text)
{
	int32_t number = 0;
	for (; *text >= '0' && *text <= '9'; text++)
		number = number * 10 + *text - '0';
	return number;
}

// In a PID namespace of its own, a thread learns from sear's /proc how sear knows it.
static struct ids ids_for_recorder(void)
{
	char link[sizeof("4294967295/task/4294967295")];
	long length = channel_is_in_reach()
			      ? system_call(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", link,
					    sizeof(link) - 1)
			      : 0;
	if (length > 0) {
		link[length] = '\0';
		while (length && link[length - 1] != '/') // NOLINT: the kernel has filled it
			length--;
		return (struct ids){ read_number(link), read_number(link + length) };
	}
	if (system_call(SYS_kill, control->recorder_pid, 0) == -ESRCH)
		return (struct ids){ TRACE_UNKNOWN_ID, TRACE_UNKNOWN_ID };
	return (struct ids){ system_call(SYS_getpid), system_call(SYS_gettid) };
}

struct trace_mailbox *mailbox_claim(enum trace_question question, uint32_t process)
{
	if (!channel_is_open())
		return NULL;
	struct ids ids = ids_for_recorder();
	for (bool open = true; open; open = wait_for(&control->closed, 0, MAILBOX_RETRY_NS))
		for (size_t i = 0; i < TRACE_MAILBOXES; i++) {
			struct trace_mailbox *mailbox = &control->mailboxes[i];
			uint32_t nobody = 0;
			if (!__atomic_compare_exchange_n(&mailbox->owner, &nobody, ids.tid, false,
							 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
				continue;
			mailbox->question = question;
			mailbox->process = process;
			mailbox->pid = ids.pid;
			return mailbox;
		}
	return NULL;
}

bool mailbox_ask(struct trace_mailbox *mailbox, uint64_t answer[2])
{
	STORE(&mailbox->state, TRACE_ASKED);
	channel_ring_doorbell();
	while (LOAD(&mailbox->state) != TRACE_ANSWERED)
		if (!channel_wait(&mailbox->state, TRACE_ASKED))
			return false;
	answer[0] = mailbox->answer[0];
	answer[1] = mailbox->answer[1];
	STORE(&mailbox->state, TRACE_IDLE);
	STORE(&mailbox->owner, 0);
	return true;
}
