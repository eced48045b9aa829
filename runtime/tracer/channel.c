#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	PATIENCE_NS = 100 * 1000 * 1000,
	QUEUE_PATIENCE_NS = 900 * 1000 * 1000, // thousands may wait for a mailbox
	FOOTHOLD_SIZE = TRACE_PLAN_ALIGNMENT,
	MAX_HOP = 4 * TRACE_RING_SIZE,
};

struct trace_control *control;
struct trace_geometry geometry;
// Programs close descriptors that they do not know, so the runtime keeps a path instead.
static char memory_path[64];
static bool has_lost_recorder, was_left;
static char *rings[TRACE_MAX_THREADS];
static char *plans; // the start of the first plan; NULL if mremap() cannot copy mappings

// After sear has ended, or in another /proc, the path may lead to a file of another process.
static bool is_in_reach(void)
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

// access() ignores the capabilities that a process has kept across a change of user, and an exec
// drops them too.
bool channel_is_in_reach(void)
{
	return is_in_reach() && system_call(SYS_faccessat, AT_FDCWD, memory_path, R_OK | W_OK) == 0;
}

static void *map_by_path(uint64_t offset, size_t size)
{
	if (!is_in_reach())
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

// Maps the part of the file that lies `distance` bytes after a part that is already mapped. With an
// old size of 0, mremap() makes a second mapping, of any length. Unlike open(), it takes no
// descriptor that the program's other threads could notice, and works after a change of user or
// root. The distance is covered in hops, so as to need little address space.
static void *map_behind(char *known, uint64_t distance, size_t size)
{
	char *foothold = known;
	do {
		uint64_t hop = distance < MAX_HOP ? distance : MAX_HOP;
		distance -= hop;
		long copy = system_call(SYS_mremap, foothold, 0,
					hop + (distance ? FOOTHOLD_SIZE : size), MREMAP_MAYMOVE);
		if (foothold != known)
			system_call(SYS_munmap, foothold, FOOTHOLD_SIZE);
		if (copy < 0)
			return NULL;
		if (hop)
			system_call(SYS_munmap, copy, hop);
		foothold = (char *)copy + hop;
	} while (distance);
	return foothold;
}

char *channel_map_ring(uint32_t slot)
{
	if (rings[slot])
		return rings[slot];
	uint32_t after_known = slot;
	while (after_known && !LOAD(&rings[after_known - 1]))
		after_known--;
	char *known = after_known ? rings[after_known - 1] : (char *)control;
	uint64_t offset = trace_ring_offset(geometry, slot);
	uint64_t known_offset = after_known ? trace_ring_offset(geometry, after_known - 1) : 0;
	char *ring = plans ? map_behind(known, offset - known_offset, geometry.slot_size) : NULL;
	STORE(&rings[slot], ring ?: map_by_path(offset, geometry.slot_size));
	return rings[slot];
}

void *channel_map_plan(uint64_t offset, size_t size)
{
	uint64_t distance = offset - trace_ring_offset(geometry, TRACE_MAX_THREADS);
	return (plans ? map_behind(plans, distance, size) : NULL) ?: map_by_path(offset, size);
}

// QEMU's user mode cannot copy a mapping with mremap(). It is recognized by its lack of robust
// futexes.
static bool is_emulated(void)
{
	uintptr_t list, size;
	return system_call(SYS_get_robust_list, 0, &list, &size) == -ENOSYS;
}

bool channel_open(const char *path)
{
	for (size_t i = 0; path[i] && i < sizeof(memory_path) - 1; i++)
		memory_path[i] = path[i];
	struct trace_control *shared = map_by_path(0, sizeof(*shared));
	if (shared && shared->version == TRACE_WIRE_VERSION && !LOAD(&shared->closed))
		control = shared;
	geometry = trace_geometry_for(control ? control->flight.ring_size : 0);
	if (control && !is_emulated())
		plans = map_by_path(trace_ring_offset(geometry, TRACE_MAX_THREADS), FOOTHOLD_SIZE);
	return control;
}

bool channel_is_open(void)
{
	return control && !LOAD(&control->closed) && !has_lost_recorder && !LOAD(&was_left);
}

void channel_leave(void)
{
	STORE(&was_left, true);
}

bool channel_was_left(void)
{
	return LOAD(&was_left);
}

void channel_ring_doorbell(enum trace_work work)
{
	if (!__atomic_fetch_or(&control->doorbell, work, __ATOMIC_SEQ_CST))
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

// Returns this thread's ids as sear sees them. In a PID namespace of its own, a thread reads them
// from the /proc that it shares with sear.
static struct ids ids_for_recorder(void)
{
	char link[sizeof("4294967295/task/4294967295")];
	long length = is_in_reach() ? system_call(SYS_readlinkat, AT_FDCWD, "/proc/thread-self",
						  link, sizeof(link) - 1)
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

static struct trace_mailbox *take_free_mailbox(int32_t tid)
{
	for (size_t i = 0; i < TRACE_MAILBOXES; i++) {
		uint32_t nobody = 0;
		if (__atomic_compare_exchange_n(&control->mailboxes[i].owner, &nobody, tid, false,
						__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			return &control->mailboxes[i];
	}
	return NULL;
}

// Waits for a free mailbox. Each one that becomes free wakes only one thread, so the cost for each
// thread does not grow with the number that wait.
static struct trace_mailbox *queue_for_mailbox(int32_t tid)
{
	struct trace_mailbox *mailbox;
	uint32_t turn;
	__atomic_fetch_add(&control->mailbox_waiters, 1, __ATOMIC_SEQ_CST);
	do {
		turn = __atomic_load_n(&control->mailbox_turns, __ATOMIC_SEQ_CST);
		mailbox = take_free_mailbox(tid);
	} while (!mailbox && wait_for(&control->mailbox_turns, turn, QUEUE_PATIENCE_NS));
	ADD(&control->mailbox_waiters, -1);
	return mailbox;
}

struct trace_mailbox *mailbox_claim(enum trace_request_kind request, uint32_t process)
{
	if (!channel_is_open())
		return NULL;
	struct ids ids = ids_for_recorder();
	struct trace_mailbox *mailbox = take_free_mailbox(ids.tid) ?: queue_for_mailbox(ids.tid);
	if (mailbox) {
		mailbox->kind = request;
		mailbox->process = process;
		mailbox->pid = ids.pid;
	}
	return mailbox;
}

bool mailbox_ask(struct trace_mailbox *mailbox, uint64_t answer[2])
{
	STORE(&mailbox->state, TRACE_ASKED);
	channel_ring_doorbell(TRACE_WORK_REQUEST);
	while (LOAD(&mailbox->state) != TRACE_ANSWERED)
		if (!channel_wait(&mailbox->state, TRACE_ASKED))
			return false;
	answer[0] = mailbox->answer[0];
	answer[1] = mailbox->answer[1];
	STORE(&mailbox->state, TRACE_IDLE);
	STORE(&mailbox->owner, 0);
	__atomic_fetch_add(&control->mailbox_turns, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&control->mailbox_waiters, __ATOMIC_SEQ_CST))
		system_call(SYS_futex, &control->mailbox_turns, FUTEX_WAKE, 1);
	return true;
}
