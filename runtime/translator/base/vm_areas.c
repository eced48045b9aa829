#include "translator/base/vm_areas.h"

#include <sys/mman.h>

#include "translator/base/shared.h"

enum { MAX_AREAS = 1 << 21 };

// Sorted, and not overlapping.
static struct vm_area *areas;
static size_t count;

static size_t index_from(uint64_t address)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;
		if (areas[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct vm_area *vm_area_from(uint64_t address)
{
	size_t index = index_from(address);
	return index < count ? &areas[index] : NULL;
}

struct vm_area *vm_area_next(struct vm_area *area)
{
	return area + 1 < areas + count ? area + 1 : NULL;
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

static void insert(size_t index, struct vm_area area)
{
	if (!areas)
		areas = own_memory(MAX_AREAS * sizeof(*areas));
	if (count == MAX_AREAS)
		refuse("it has more than %lu mappings", (uint64_t)MAX_AREAS);
	memmove(&areas[index + 1], &areas[index], (count++ - index) * sizeof(*areas));
	areas[index] = area;
}

static void erase(size_t first, size_t end)
{
	memmove(&areas[first], &areas[end], (count - end) * sizeof(*areas));
	count -= end - first;
}

// Makes the address a boundary, and returns the index of what follows it.
static size_t split(uint64_t address)
{
	size_t index = index_from(address);
	if (index == count || areas[index].start >= address)
		return index;
	insert(index, areas[index]);
	areas[index].end = areas[index + 1].start = address;
	return index + 1;
}

static void join_with_previous(size_t index)
{
	if (!index || index >= count)
		return;
	struct vm_area *before = &areas[index - 1];
	const struct vm_area *after = &areas[index];
	if (before->end != after->start || before->module || after->module ||
	    before->protection != after->protection || before->is_shared != after->is_shared ||
	    before->is_reserved != after->is_reserved)
		return;
	before->end = after->end;
	before->has_blocks |= after->has_blocks;
	erase(index, index + 1);
}

void vm_areas_remove(uint64_t start, uint64_t end)
{
	size_t first = split(start);
	erase(first, split(end));
}

void vm_areas_add(struct vm_area area)
{
	vm_areas_remove(area.start, area.end);
	size_t index = index_from(area.start);
	insert(index, area);
	join_with_previous(index + 1);
	join_with_previous(index);
}

void vm_areas_protect(uint64_t start, uint64_t end, uint8_t protection)
{
	size_t first = split(start);
	size_t last = split(end);
	for (size_t i = first; i < last; i++)
		areas[i].protection = protection;
	for (size_t i = last + 1; i-- > first;)
		join_with_previous(i);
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
	size_t index = index_from(ceiling);
	for (;; index--) {
		if (index < count)
			ceiling = MIN(ceiling, areas[index].start);
		if (ceiling < floor || ceiling - floor < size)
			return 0;
		uint64_t start = (ceiling - size) & -alignment;
		if (!index || areas[index - 1].end <= start)
			return start;
	}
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
