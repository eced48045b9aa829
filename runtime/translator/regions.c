#include "translator/regions.h"

#include <sys/mman.h>

#include "translator/shared.h"

enum { MAX_REGIONS = 1 << 21, HUGE_PAGE = 2 << 20 };

// Sorted, and not overlapping.
static struct region *regions;
static size_t count;

static size_t index_from(uint64_t address)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;
		if (regions[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *region_from(uint64_t address)
{
	size_t index = index_from(address);
	return index < count ? &regions[index] : NULL;
}

struct region *region_next(struct region *region)
{
	return region + 1 < regions + count ? region + 1 : NULL;
}

struct region *region_at(uint64_t address)
{
	struct region *region = region_from(address);
	return region && region->start <= address ? region : NULL;
}

static void insert(size_t index, struct region region)
{
	if (!regions)
		regions = own_memory(MAX_REGIONS * sizeof(*regions));
	if (count == MAX_REGIONS)
		refuse("it has more than %lu mappings", (uint64_t)MAX_REGIONS);
	memmove(&regions[index + 1], &regions[index], (count++ - index) * sizeof(*regions));
	regions[index] = region;
}

static void erase(size_t first, size_t end)
{
	memmove(&regions[first], &regions[end], (count - end) * sizeof(*regions));
	count -= end - first;
}

// Makes the address a boundary, and returns the index of what follows it.
static size_t split(uint64_t address)
{
	size_t index = index_from(address);
	if (index == count || regions[index].start >= address)
		return index;
	insert(index, regions[index]);
	regions[index].end = regions[index + 1].start = address;
	return index + 1;
}

static void join_with_previous(size_t index)
{
	if (!index || index >= count)
		return;
	struct region *before = &regions[index - 1];
	const struct region *after = &regions[index];
	if (before->end != after->start || before->module || after->module ||
	    before->protection != after->protection || before->is_shared != after->is_shared ||
	    before->is_reserved != after->is_reserved)
		return;
	before->end = after->end;
	before->has_blocks |= after->has_blocks;
	erase(index, index + 1);
}

void regions_remove(uint64_t start, uint64_t end)
{
	size_t first = split(start);
	erase(first, split(end));
}

void regions_add(struct region region)
{
	regions_remove(region.start, region.end);
	size_t index = index_from(region.start);
	insert(index, region);
	join_with_previous(index + 1);
	join_with_previous(index);
}

void regions_protect(uint64_t start, uint64_t end, uint8_t protection)
{
	size_t first = split(start);
	size_t last = split(end);
	for (size_t i = first; i < last; i++)
		regions[i].protection = protection;
	for (size_t i = last + 1; i-- > first;)
		join_with_previous(i);
}

bool regions_are_free(uint64_t start, uint64_t end)
{
	const struct region *region = region_from(start);
	return !region || region->start >= end;
}

bool regions_touch_reserved(uint64_t start, uint64_t end)
{
	for (struct region *region = region_from(start); region && region->start < end;
	     region = region_next(region))
		if (region->is_reserved)
			return true;
	return false;
}

static uint64_t highest_room(uint64_t size, uint64_t floor, uint64_t ceiling)
{
	// As the kernel does, for the sake of huge pages.
	uint64_t alignment = size % HUGE_PAGE ? PAGE_SIZE : HUGE_PAGE;
	size_t index = index_from(ceiling);
	for (;; index--) {
		if (index < count)
			ceiling = MIN(ceiling, regions[index].start);
		if (ceiling < floor || ceiling - floor < size)
			return 0;
		uint64_t start = (ceiling - size) & -alignment;
		if (!index || regions[index - 1].end <= start)
			return start;
	}
}

uint64_t regions_find_room(uint64_t size, bool wants_low)
{
	uint64_t start = wants_low ? highest_room(size, LOW_AREA_START, LOW_AREA_END) : 0;
	return start ? start : highest_room(size, HIGH_AREA_START, HIGH_AREA_END);
}

size_t regions_accessible_size(uint64_t address, size_t wanted, int protection)
{
	// Whatever can be written or run can be read.
	int sufficient = protection == PROT_READ ? PROT_READ | PROT_WRITE | PROT_EXEC : protection;
	uint64_t end = address;
	for (struct region *region = region_from(address);
	     region && end - address < wanted && region->start <= end &&
	     (region->protection & sufficient);
	     region = region_next(region))
		end = region->end;
	return MIN(end - address, wanted);
}

bool program_may_access(uint64_t address, size_t size, int protection)
{
	translator_lock();
	bool allowed = regions_accessible_size(address, size, protection) == size;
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
	size_t readable = regions_accessible_size(address, WIRE_PATH_SIZE, PROT_READ);
	translator_unlock();
	for (size_t i = 0; i < readable; i++)
		if (!((const char *)address)[i])
			return (const char *)address;
	return NULL;
}
