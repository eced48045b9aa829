#include "near_page.h"

#include <string.h>
#include <sys/auxv.h>

#include "common/system.h"
#include "libc.h"

enum { STEP = 1 << 16, MAX_PAGE_SIZE = 1 << 16 };

bool near_page_reaches(const uint8_t *page, uintptr_t start, uintptr_t end, uintptr_t reach)
{
	uintptr_t address = (uintptr_t)page;
	return page && address + MAX_PAGE_SIZE < start + reach && end < address + reach;
}

static uint8_t *map_at(uintptr_t address, size_t size)
{
	uint8_t *page = system_map(address, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!page || (uintptr_t)page == address)
		return page;
	system_call(SYS_munmap, page, size);
	return NULL;
}

// Tries addresses below the code first, since the heap grows above it. Then it tries those above,
// starting with the farthest.
static uint8_t *map_near(uintptr_t start, uintptr_t end, uintptr_t reach, size_t size)
{
	uint8_t *page = NULL;
	uintptr_t base = start - start % STEP;
	for (uintptr_t gap = STEP; !page && gap < base && end - base + gap < reach;
	     gap += gap / STEP / 8 * STEP + STEP)
		page = map_at(base - gap, size);
	for (uintptr_t gap = reach - 2 * STEP; !page && base + gap > end && gap >= reach / 64;
	     gap -= reach / 64)
		page = map_at(base + gap, size);
	return page;
}

uint8_t *near_page_make(uintptr_t start, uintptr_t end, uintptr_t reach, const void *code,
			size_t size)
{
	uint8_t *page = map_near(start, end, reach, size);
	if (!page)
		return NULL;
	memcpy(page, code, size);
	__builtin___clear_cache((char *)page, (char *)page + size);
	if (system_call(SYS_mprotect, page, size, PROT_READ | PROT_EXEC) == 0)
		return page;
	system_call(SYS_munmap, page, size);
	return NULL;
}

bool code_overwrite(uint8_t *place, const void *code, size_t size)
{
	size_t slack = (uintptr_t)place % libc_auxiliary_value(AT_PAGESZ);
	if (system_call(SYS_mprotect, place - slack, size + slack,
			PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		return false;
	memcpy(place, code, size);
	__builtin___clear_cache((char *)place, (char *)place + size);
	system_call(SYS_mprotect, place - slack, size + slack, PROT_READ | PROT_EXEC);
	return true;
}
