#include "collect/trace/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/futex.h"
#include "process/lifeline.h"

static void *map_part(const struct shared_memory *memory, uint64_t offset, size_t size)
{
	void *part =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, (off_t)offset);
	return part == MAP_FAILED ? NULL : part;
}

// Only the pages that are used take memory.
static int resize(int fd, uint64_t size)
{
	struct sigaction old;
	sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = SIG_IGN }, &old);
	int os_code = ftruncate(fd, (off_t)size) == 0 ? 0 : errno;
	sigaction(SIGXFSZ, &old, NULL);
	return os_code;
}

struct error *shared_memory_new(uint64_t flight_ring_size, struct shared_memory **out)
{
	AUTO(shared_memory_drop) struct shared_memory *memory = NEW(struct shared_memory);
	memory->geometry = trace_geometry_for(flight_ring_size);
	memory->end = trace_ring_offset(memory->geometry, TRACE_MAX_THREADS);
	memory->fd = memfd_create("sear-trace", MFD_CLOEXEC);
	int os_code = memory->fd < 0 ? errno : resize(memory->fd, memory->end);
	memory->control = os_code ? NULL : map_part(memory, 0, sizeof(*memory->control));
	if (!memory->control)
		return error_advise(
			error_os(os_code ?: errno, "cannot make the memory for the trace"),
			"lift the limits that ulimit -f and ulimit -v show");
	memory->control->version = TRACE_WIRE_VERSION;
	memory->control->recorder_pid = getpid();
	memory->control->flight.ring_size = flight_ring_size;
	lifeline_hold(&memory->control->lifeline);
	*out = take(&memory);
	return NULL;
}

void shared_memory_wake_queue(struct shared_memory *memory)
{
	__atomic_fetch_add(&memory->control->mailbox_turns, 1, __ATOMIC_SEQ_CST);
	futex_wake_all(&memory->control->mailbox_turns);
}

void shared_memory_close(struct shared_memory *memory)
{
	struct trace_control *control = memory->control;
	SHARED_STORE(&control->closed, 1);
	shared_memory_wake_queue(memory);
	for (size_t i = 0; i < TRACE_MAILBOXES; i++)
		if (SHARED_LOAD(&control->mailboxes[i].owner))
			futex_wake_all(&control->mailboxes[i].state);
	for (size_t i = 0; i < TRACE_MAX_THREADS && memory->rings[i]; i++)
		futex_wake_all(&control->slots[i].waiting);
}

void shared_memory_free(struct shared_memory *memory)
{
	if (!memory)
		return;
	for (size_t i = 0; i < TRACE_MAX_THREADS; i++)
		if (memory->rings[i])
			munmap(memory->rings[i], memory->geometry.slot_size);
	lifeline_release();
	if (memory->control)
		munmap(memory->control, sizeof(*memory->control));
	fd_close(&memory->fd);
	free(memory);
}

void shared_memory_clear(struct shared_memory *memory, uint32_t slot, uint64_t start, uint64_t size)
{
	if (fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		      (off_t)(trace_ring_offset(memory->geometry, slot) + start), (off_t)size) != 0)
		memset(memory->rings[slot] + start, 0, size);
}

char *shared_memory_open_ring(struct shared_memory *memory, uint32_t slot)
{
	if (memory->rings[slot])
		shared_memory_clear(memory, slot, 0, memory->geometry.slot_size);
	else
		memory->rings[slot] = map_part(memory, trace_ring_offset(memory->geometry, slot),
					       memory->geometry.slot_size);
	memory->control->slots[slot] = (struct trace_slot){ TRACE_RING_SIZE, TRACE_RING_SIZE };
	return memory->rings[slot];
}

uint64_t shared_memory_add_plan(struct shared_memory *memory, const void *plan, size_t size)
{
	uint64_t offset = memory->end;
	if (pwrite(memory->fd, plan, size, (off_t)offset) != (ssize_t)size)
		return 0;
	memory->end += (size / TRACE_PLAN_ALIGNMENT + 1) * TRACE_PLAN_ALIGNMENT;
	return offset;
}

uint32_t shared_memory_wait(struct shared_memory *memory, uint64_t timeout_ns)
{
	uint32_t *doorbell = &memory->control->doorbell;
	if (!SHARED_LOAD(doorbell))
		futex_wait(doorbell, 0, timeout_ns);
	return __atomic_exchange_n(doorbell, 0, __ATOMIC_SEQ_CST);
}
