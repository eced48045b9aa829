#include "collect/count/segment.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct code_image {
	struct wire_header *header;
	struct wire_image *wire;
	uint32_t slot;
	struct code_image *parent;
	_Atomic uint32_t users;
};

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

struct code_image *code_image_new(struct wire_header *header, uint32_t slot,
				  struct code_image *parent)
{
	struct code_image *image = NEW(struct code_image);
	*image = (struct code_image){ header, wire_image_at(header, slot), slot % WIRE_MAX_IMAGES,
				      parent ? code_image_share(parent) : NULL, 1 };
	return image;
}

struct code_image *code_image_share(struct code_image *image)
{
	image->users++;
	return image;
}

void code_image_drop(struct code_image *image)
{
	while (image && --image->users == 0) {
		struct code_image *parent = image->parent;
		// Once the run is over, processes that live on may still be using it.
		if (!image->header->is_ending)
			release(image->wire, WIRE_IMAGE_SIZE,
				&image->header->image_used[image->slot]);
		free(image);
		image = parent;
	}
}

uint32_t code_image_slot(const struct code_image *image)
{
	return image->slot;
}

uint32_t code_image_block_count(const struct code_image *image)
{
	uint32_t count = image->wire->block_count;
	return MIN(count, WIRE_MAX_BLOCKS);
}

static const struct wire_image *image_with(const struct code_image *image, uint32_t id)
{
	// An image without blocks belongs to a process that has not begun to run.
	while (image && (id < image->wire->first_block || !image->wire->block_count))
		image = image->parent;
	return image && id < code_image_block_count(image) ? image->wire : NULL;
}

struct code_block code_image_block(const struct code_image *image, uint32_t id)
{
	const struct wire_image *wire = image_with(image, id);
	if (!wire)
		return (struct code_block){ 0 };
	struct wire_block block = wire->blocks[id];
	uint8_t length = MIN(block.length, WIRE_MAX_BLOCK_LENGTH);
	if (block.prefix_of) {
		wire = image_with(image, block.prefix_of);
		block = wire ? wire->blocks[block.prefix_of] : block;
		block.ends_in_branch = false;
		block.inline_index = 0;
	}
	if (!wire || block.sizes > WIRE_IMAGE_BYTES - WIRE_MAX_BLOCK_LENGTH - WIRE_TEXT_SIZE)
		return (struct code_block){ 0 };
	code_place start = (code_place)(block.module % WIRE_MAX_MODULES) << PLACE_OFFSET_BITS |
			   place_offset(block.address);
	return (struct code_block){
		start,	block.into_function,	   block.place,	       block.ends_in_branch,
		length, &wire->bytes[block.sizes], block.inline_index, block.returns
	};
}

code_place code_block_last(const struct code_block *block)
{
	code_place place = block->start;
	for (int i = 0; i + 1 < block->length; i++)
		place += block->sizes[i];
	return place;
}
