#include "translator/base/vm_areas.h"

#include <sys/mman.h>

#include "translator/base/area_tree.h"
#include "translator/base/shared.h"

struct vm_area *vm_area_from(uint64_t address)
{
	return area_tree_from(address);
}

struct vm_area *vm_area_next(struct vm_area *area)
{
	return area_tree_from(area->end);
}

struct vm_area *vm_area_at(uint64_t address)
{
	struct vm_area *area = vm_area_from(address);
	return area && area->start <= address ? area : NULL;
}

uint64_t vm_area_mapped_start(const struct vm_area *area)
{
	uint64_t low = area->start;
	for (uint64_t high = low == STACK_START ? area->end : low; low < high;) {
		uint64_t middle = page_down(low + (high - low) / 2);
		if (failed(system_call(SYS_msync, middle, area->end - middle, MS_ASYNC)))
			low = middle + PAGE_SIZE;
		else
			high = middle;
	}
	return low;
}

bool vm_area_is_data(const struct vm_area *area)
{
	return (area->protection & PROT_WRITE) && !area->is_shared && area->start != STACK_START;
}

// Makes the address a boundary.
static void split(uint64_t address)
{
	struct vm_area *area = vm_area_at(address);
	if (!area || area->start == address)
		return;
	struct vm_area before = *area;
	struct vm_area after = *area;
	before.end = after.start = address;
	area_tree_erase(area);
	area_tree_insert(before);
	area_tree_insert(after);
}

// Makes one area of two that meet at the address, if nothing tells them apart.
static void join(uint64_t address)
{
	struct vm_area *before = vm_area_at(address - 1);
	struct vm_area *after = vm_area_at(address);
	if (!before || !after || before == after || before->module || after->module ||
	    before->protection != after->protection || before->is_shared != after->is_shared ||
	    before->is_reserved != after->is_reserved)
		return;
	struct vm_area both = *before;
	both.end = after->end;
	both.has_blocks |= after->has_blocks;
	area_tree_erase(before);
	area_tree_erase(after);
	area_tree_insert(both);
}

void vm_areas_remove(uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	split(start);
	split(end);
	for (struct vm_area *area; (area = vm_area_from(start)) && area->start < end;)
		area_tree_erase(area);
}

void vm_areas_add(struct vm_area area)
{
	if (area.start >= area.end)
		return;
	vm_areas_remove(area.start, area.end);
	area_tree_insert(area);
	join(area.end);
	join(area.start);
}

void vm_areas_protect(uint64_t start, uint64_t end, uint8_t protection)
{
	split(start);
	split(end);
	for (struct vm_area *area; (area = vm_area_from(start)) && area->start < end;) {
		area->protection = protection;
		start = area->end;
		join(area->start);
	}
	join(end);
}

bool vm_areas_are_free(uint64_t start, uint64_t end)
{
	const struct vm_area *area = vm_area_from(start);
	return !area || area->start >= end;
}

bool vm_areas_touch_reserved(uint64_t start, uint64_t end)
{
	for (struct vm_area *area = vm_area_from(start); area && area->start < end;
	     area = vm_area_next(area))
		if (area->is_reserved)
			return true;
	return false;
}

static uint64_t highest_room(uint64_t size, uint64_t floor, uint64_t ceiling)
{
	// As the kernel does, for the sake of huge pages.
	uint64_t alignment = size % HUGE_PAGE ? PAGE_SIZE : HUGE_PAGE;
	return area_tree_highest_room(&(struct room_request){ size, alignment, floor, ceiling });
}

uint64_t vm_areas_find_room(uint64_t size, bool wants_low)
{
	uint64_t start = wants_low ? highest_room(size, LOW_AREA_START, LOW_AREA_END) : 0;
	return start ? start : highest_room(size, HIGH_AREA_START, HIGH_AREA_END);
}

size_t vm_areas_accessible_size(uint64_t address, size_t wanted, int protection)
{
	// Whatever can be written or run can be read.
	int sufficient = protection == PROT_READ ? PROT_READ | PROT_WRITE | PROT_EXEC : protection;
	uint64_t end = address;
	for (struct vm_area *area = vm_area_from(address);
	     area && end - address < wanted && area->start <= end &&
	     (area->protection & sufficient);
	     area = vm_area_next(area))
		end = area->end;
	return MIN(end - address, wanted);
}

bool program_may_access(uint64_t address, size_t size, int protection)
{
	translator_lock();
	bool allowed = vm_areas_accessible_size(address, size, protection) == size;
	translator_unlock();
	return allowed;
}

bool program_read(void *out, uint64_t address, size_t size)
{
	return program_may_access(address, size, PROT_READ) && memcpy(out, (void *)address, size);
}

bool program_write(uint64_t address, const void *bytes, size_t size)
{
	return program_may_access(address, size, PROT_WRITE) &&
	       memcpy((void *)address, bytes, size);
}

const char *program_text(uint64_t address)
{
	translator_lock();
	size_t readable = vm_areas_accessible_size(address, WIRE_PATH_SIZE, PROT_READ);
	translator_unlock();
	for (size_t i = 0; i < readable; i++)
		if (!((const char *)address)[i])
			return (const char *)address;
	return NULL;
}
