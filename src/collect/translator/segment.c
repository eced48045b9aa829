#include "collect/translator/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// The list stays out of the program's reach. It replaces the C library's, as sear has no robust
// mutex.
static struct robust_list_head robust_list;

static void become_reader(struct wire_header *header)
{
	static struct robust_list entry = { &robust_list.list };
	header->reader = gettid();
	robust_list.list.next = &entry;
	robust_list.futex_offset = (long)((uintptr_t)&header->reader - (uintptr_t)&entry);
	syscall(SYS_set_robust_list, &robust_list, sizeof(robust_list));
}

struct error *segment_create(int *id, struct wire_header **header)
{
	*id = shmget(IPC_PRIVATE, WIRE_SIZE, IPC_CREAT | SHM_NORESERVE | S_IRUSR | S_IWUSR);
	void *start = *id < 0 ? MAP_FAILED : shmat(*id, NULL, 0);
	int os_code = errno;
	if (*id >= 0)
		shmctl(*id, IPC_RMID, NULL);
	if (start == MAP_FAILED)
		return error_advise(
			error_os(os_code, "cannot reserve address space for the counters"),
			"lift `ulimit -v`, and leave kernel.shmmax and vm.overcommit_memory at their defaults; or use --engine callgrind");
	madvise(start, WIRE_SIZE, MADV_DONTDUMP);
	*header = start;
	(*header)->version = WIRE_VERSION;
	(*header)->recorder_pid = getpid();
	become_reader(*header);
	return NULL;
}

void segment_detach(struct wire_header *header)
{
	robust_list.list.next = &robust_list.list;
	shmdt(header);
}

// Whoever takes a slot expects zeros, so one that cannot be cleared stays taken.
static void release(void *slot, size_t size, _Atomic bool *used)
{
	if (madvise(slot, size, MADV_REMOVE) == 0)
		*used = false;
}

void segment_release_thread(struct wire_header *header, uint32_t slot)
{
	release(wire_thread_at(header, slot), WIRE_THREAD_SIZE,
		&header->thread_used[slot % WIRE_MAX_THREADS]);
}

void segment_release_image(struct wire_header *header, uint32_t slot)
{
	release(wire_image_at(header, slot), WIRE_IMAGE_SIZE,
		&header->image_used[slot % WIRE_MAX_IMAGES]);
}
