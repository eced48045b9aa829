#include "collect/translator/segment.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "wire/slots.h"

// The list stays out of the program's reach. It replaces the C library's, as sear has no robust
// mutex.
static struct robust_list_head robust_list;

static void become_reader(struct wire_header *header)
{
	static struct robust_list entry = { &robust_list.list };
	header->reader = syscall(SYS_gettid);
	robust_list.list.next = &entry;
	robust_list.futex_offset = (long)((uintptr_t)&header->reader - (uintptr_t)&entry);
	syscall(SYS_set_robust_list, &robust_list, sizeof(robust_list));
}

static long call(long number, long a, long b, long c, long d, long e)
{
	return syscall(number, a, b, c, d, e);
}

static struct wire_anchors anchors = { call };

static int new_segment(size_t size)
{
	return shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | S_IRUSR | S_IWUSR);
}

// From now on the segment lasts only while it is attached. It keeps errno.
static void remove_when_unused(int id)
{
	int os_code = errno;
	if (id >= 0)
		shmctl(id, IPC_RMID, NULL);
	errno = os_code;
}

static bool add_bank(struct wire_header *header)
{
	int id = new_segment(anchors.groups_per_bank * WIRE_GROUP_SIZE);
	long anchor = id < 0 ? -1 : wire_anchor(&anchors, id);
	remove_when_unused(id);
	if (anchor < 0)
		return false;
	header->banks[anchors.bank_count] = id;
	anchors.at[anchors.bank_count++] = anchor;
	return true;
}

// The most address space that slots can have at once. sear needs the rest for its own work.
static int64_t find_room(void)
{
	const size_t margin = 1024 * WIRE_MEGABYTE, least = WIRE_GROUP_SIZE;
	size_t size = 0;
	for (size_t step = (size_t)1 << 42; step >= 64 * WIRE_MEGABYTE; step /= 2) {
		void *start = mmap(NULL, size + step, PROT_NONE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (start != MAP_FAILED) {
			size += step;
			munmap(start, size);
		}
	}
	return (int64_t)(MAX(size, least + margin) - margin);
}

// If one bank cannot hold all slots, the banks are small enough to fit between the translator's
// areas in a 39-bit address space. Returns false and sets errno if there is not even one.
static bool add_banks(struct wire_header *header)
{
	enum { SMALL_BANK_GROUPS = 32 };
	anchors.groups_per_bank = WIRE_MAX_IMAGES;
	header->room = WIRE_MAX_IMAGES * WIRE_GROUP_SIZE;
	while (!add_bank(header))
		if (!(anchors.groups_per_bank =
			      MIN(anchors.groups_per_bank / 2, SMALL_BANK_GROUPS)))
			return false;
	if (anchors.groups_per_bank < WIRE_MAX_IMAGES)
		header->room = find_room();
	while (wire_image_slots(&anchors) < WIRE_MAX_IMAGES &&
	       anchors.bank_count < WIRE_MAX_BANKS && add_bank(header))
		continue;
	header->bank_count = anchors.bank_count;
	header->groups_per_bank = anchors.groups_per_bank;
	return true;
}

struct error *segment_create(int *id, struct wire_header **header)
{
	*id = new_segment(sizeof(**header));
	void *start = *id < 0 ? MAP_FAILED : shmat(*id, NULL, 0);
	remove_when_unused(*id);
	if (start == MAP_FAILED || !add_banks(start)) {
		struct error *err =
			error_os(errno, "cannot reserve address space for the counters");
		if (start != MAP_FAILED)
			shmdt(start);
		return error_advise(
			err,
			"raise `ulimit -v`, and leave kernel.shmmax and vm.overcommit_memory at their defaults; or use " OTHER_ENGINE);
	}
	madvise(start, sizeof(**header), MADV_DONTDUMP);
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
	while (anchors.bank_count)
		munmap((void *)anchors.at[--anchors.bank_count], WIRE_PAGE_SIZE);
}

struct wire_thread *segment_map_thread(uint32_t slot)
{
	return wire_map_thread(&anchors, slot, NULL);
}

struct wire_image *segment_map_image(uint32_t slot)
{
	return wire_map_image(&anchors, slot, NULL);
}

// Whoever takes a slot expects zeros, so one that cannot be cleared stays taken.
static bool unmap(void *slot, size_t size, bool is_reused)
{
	bool is_clear = is_reused && madvise(slot, size, MADV_REMOVE) == 0;
	munmap(slot, size);
	return is_clear;
}

void segment_unmap_thread(struct wire_header *header, uint32_t slot, struct wire_thread *thread,
			  bool is_reused)
{
	if (unmap(thread, WIRE_THREAD_SIZE, is_reused))
		wire_free_thread(header, slot % wire_thread_slots(&anchors));
}

void segment_unmap_image(struct wire_header *header, uint32_t slot, struct wire_image *image,
			 bool is_reused)
{
	if (unmap(image, WIRE_IMAGE_SIZE, is_reused))
		wire_free_image(header, slot % wire_image_slots(&anchors));
}

// A page in swap looks like one that was never touched.
void touched_pages_find(struct touched_pages *pages, const void *start, size_t size)
{
	pages->page_size = getpagesize();
	pages->first = (uintptr_t)start & -pages->page_size;
	size += (uintptr_t)start - pages->first;
	size_t count = size / pages->page_size + 1;
	pages->is_touched = must_zalloc(count, 1);
	struct shm_info usage;
	if (mincore((void *)pages->first, size, pages->is_touched) != 0 ||
	    shmctl(0, SHM_INFO, (struct shmid_ds *)&usage) < 0 || usage.shm_swp)
		memset(pages->is_touched, 1, count);
}

void touched_pages_release(struct touched_pages *pages)
{
	free(pages->is_touched);
}
