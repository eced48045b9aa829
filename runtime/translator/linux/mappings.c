#include "translator/linux/mappings.h"

#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "translator/engine/blocks.h"
#include "translator/engine/detach.h"
#include "translator/engine/modules.h"
#include "translator/engine/tool.h"
#include "translator/linux/locked_memory.h"
#include "translator/linux/memory_limits.h"

enum { ACCESS_BITS = PROT_READ | PROT_WRITE | PROT_EXEC };

// The translator must read code, which protection keys would otherwise prevent.
static int readable_if_code(int protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static void forget(uint64_t start, uint64_t end)
{
	blocks_invalidate(start, end);
	vm_areas_remove(start, end);
}

static void remember(struct vm_area area)
{
	blocks_invalidate(area.start, area.end);
	vm_areas_add(area);
}

// Gives up the lock.
static long make_way(void)
{
	detach_process("it maps or unmaps memory where the translator lies");
	translator_unlock();
	return RESULT_RESTART;
}

static long explained(long result, uint64_t added_size)
{
	if (result == -ENOMEM && added_size)
		memory_limits_explain_refusal(added_size);
	return result;
}

// To align a large mapping for huge pages, the kernel follows a hint only if 2 MB more are free,
// and otherwise picks a random address.
static long map_at(uint64_t address, uint64_t size, int protection, int flags, int fd,
		   uint64_t offset)
{
	bool is_hint = address && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) &&
		       (!(flags & MAP_32BIT) || address + size <= LOW_AREA_END);
	long start = is_hint ? system_call(SYS_mmap, address, size, protection,
					   flags | MAP_FIXED_NOREPLACE, fd, offset)
			     : -EEXIST;
	return failed(start) ? system_call(SYS_mmap, address, size, protection, flags, fd, offset)
			     : start;
}

static struct module *read_module(int fd, const struct vm_area *area)
{
	bool was_overhead = tools_set_overhead(current_thread(), true);
	struct module *module = module_of_file(fd, area);
	tools_set_overhead(current_thread(), was_overhead);
	return module;
}

long mapping_create(uint64_t address, uint64_t size, int protection, int flags, int fd,
		    uint64_t offset)
{
	uint64_t length = page_up(size);
	// The dynamic loader says MAP_DENYWRITE, which nothing else has reason to.
	bool is_library =
		!(flags & MAP_ANONYMOUS) && ((flags & MAP_DENYWRITE) || (protection & PROT_EXEC));
	translator_lock();
	if ((flags & MAP_FIXED) && vm_areas_touch_reserved(address, address + length))
		return make_way();
	if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) &&
	    (!address || !vm_areas_are_free(page_down(address), page_down(address) + length)))
		address = vm_areas_find_room(length, is_library || (flags & MAP_32BIT));
	long start = -ENOMEM;
	if (memory_limits_allow(address, address + (flags & MAP_FIXED ? length : 0), length,
				(protection & PROT_WRITE) && !(flags & MAP_SHARED)))
		start = explained(map_at(address, size, readable_if_code(protection),
					 flags | locked_memory_map_flags(), fd, offset),
				  length);
	if (!failed(start)) {
		locked_memory_add(start, start + length);
		struct vm_area area = { start, start + length,		 offset - start,
					NULL,  protection & ACCESS_BITS, flags & MAP_SHARED };
		area.module = is_library ? read_module(fd, &area) : NULL;
		remember(area);
	}
	translator_unlock();
	return start;
}

long mapping_remove(uint64_t address, uint64_t size)
{
	uint64_t end = address + page_up(size);
	translator_lock();
	if (address % PAGE_SIZE == 0 && vm_areas_touch_reserved(address, end))
		return make_way();
	long result = system_call(SYS_munmap, address, size);
	if (!failed(result))
		forget(address, end);
	translator_unlock();
	return result;
}

long mapping_protect(uint64_t address, uint64_t size, int protection, int key)
{
	uint64_t end = address + page_up(size);
	translator_lock();
	const struct vm_area *first = vm_area_at(address);
	bool becomes_data =
		first && !first->is_shared && (protection & ~first->protection & PROT_WRITE);
	long result = vm_areas_touch_reserved(address, end) ||
				      (becomes_data &&
				       !memory_limits_allow(address, end, end - address, true))
			      ? -ENOMEM
			      : system_call(key < 0 ? SYS_mprotect : SYS_pkey_mprotect, address,
					    size, readable_if_code(protection), key);
	if (!failed(result) && size) {
		if ((protection & PROT_GROWSDOWN) && first)
			address = first->start;
		if (!first || first->end < end || first->protection != (protection & ACCESS_BITS)) {
			blocks_invalidate(address, end);
			vm_areas_protect(address, end, protection & ACCESS_BITS);
		}
	}
	translator_unlock();
	return result;
}

long mapping_move(const uint64_t arguments[6])
{
	uint64_t old = arguments[0];
	uint64_t old_size = page_up(arguments[1]);
	uint64_t size = page_up(arguments[2]);
	uint64_t flags = arguments[3];
	uint64_t destination = arguments[4];
	translator_lock();
	if (flags & MREMAP_FIXED) {
		if (vm_areas_touch_reserved(destination, destination + size))
			return make_way();
	} else if ((flags & MREMAP_MAYMOVE) &&
		   ((flags & MREMAP_DONTUNMAP) ||
		    (size > old_size && !vm_areas_are_free(old + old_size, old + size)))) {
		destination = vm_areas_find_room(size, false);
		flags |= destination ? MREMAP_FIXED : 0;
	}
	const struct vm_area *original = vm_area_at(old);
	struct vm_area moved =
		original ? *original : (struct vm_area){ .protection = PROT_READ | PROT_WRITE };
	uint64_t added = flags & MREMAP_DONTUNMAP ? size : size - MIN(old_size, size);
	long start = moved.is_reserved ? -EFAULT : -ENOMEM;
	if (!moved.is_reserved &&
	    (!added || memory_limits_allow(0, 0, added, vm_area_is_data(&moved))))
		start = explained(system_call(SYS_mremap, old, arguments[1], arguments[2], flags,
					      destination),
				  added);
	if (!failed(start)) {
		if (flags & MREMAP_DONTUNMAP)
			blocks_invalidate(old, old + old_size);
		else
			forget(old, old + old_size);
		moved.start = start;
		moved.end = start + size;
		moved.file_bias += old - start;
		remember(moved);
	}
	translator_unlock();
	return start;
}

long mapping_advise(uint64_t address, uint64_t size, int advice)
{
	uint64_t end = address + page_up(size);
	translator_lock();
	bool is_ours = vm_areas_touch_reserved(address, end);
	if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE)
		blocks_invalidate(address, end);
	translator_unlock();
	return is_ours ? -ENOMEM : system_call(SYS_madvise, address, size, advice);
}

// The kernel's own break follows the translator's image.
static uint64_t current_break = BREAK_START;

uint64_t mapping_break(void)
{
	return current_break;
}

long mapping_set_break(uint64_t address)
{
	enum { SMALL_STEP = 512 << 10 };
	if (address < BREAK_START || address > HIGH_AREA_END)
		return current_break;
	uint64_t old_end = page_up(current_break);
	uint64_t end = page_up(address);
	// The heap grows in small steps that are used at once.
	int filling = end - old_end <= SMALL_STEP ? MAP_POPULATE : 0;
	long result = 0;
	if (end > old_end)
		result = mapping_create(old_end, end - old_end, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | filling,
					-1, 0);
	else if (end < old_end)
		result = mapping_remove(end, old_end - end);
	return failed(result) ? current_break : (current_break = address);
}

enum { MAX_SEGMENTS = 4096 };
static struct {
	uint64_t start, end;
} segments[MAX_SEGMENTS];

long mapping_attach_segment(int id, uint64_t address, int flags)
{
	struct shmid_ds status = { 0 };
	long start = system_call(SYS_shmctl, id, IPC_STAT, &status);
	if (failed(start))
		return start;
	uint64_t size = page_up(status.shm_segsz);
	int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
			 (flags & SHM_EXEC ? PROT_EXEC : 0);
	translator_lock();
	size_t index = 0;
	while (index < MAX_SEGMENTS && segments[index].end)
		index++;
	if (index == MAX_SEGMENTS ||
	    (address && vm_areas_touch_reserved(address, address + size)) ||
	    !memory_limits_allow(0, 0, size, false))
		start = -ENOMEM;
	else
		start = system_call(SYS_shmat, id,
				    address ? address : vm_areas_find_room(size, false), flags);
	if (!failed(start)) {
		locked_memory_add(start, start + size);
		segments[index].start = start;
		segments[index].end = start + size;
		remember((struct vm_area){ start, start + size, .protection = protection,
					   .is_shared = true });
	}
	translator_unlock();
	return start;
}

long mapping_detach_segment(uint64_t address)
{
	translator_lock();
	long result = vm_areas_touch_reserved(address, address + 1)
			      ? -EINVAL
			      : system_call(SYS_shmdt, address);
	for (size_t i = 0; i < MAX_SEGMENTS && !failed(result); i++) {
		if (segments[i].end && segments[i].start == address) {
			forget(address, segments[i].end);
			segments[i].end = 0;
		}
	}
	translator_unlock();
	return result;
}
