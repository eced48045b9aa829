#include "translator/engine/cache.h"

#include <sys/mman.h>

#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"

uint8_t *cache;
struct code hot, cold;

void cache_create(bool is_far)
{
	uint64_t start = is_far ? FAR_CACHE_START : NEAR_CACHE_START;
	long result = system_call(SYS_mmap, start, CACHE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
	if (failed(result))
		refuse(result == -ENOMEM
			       ? OUT_OF_MEMORY
			       : "the system forbids memory that is both written and run");
	if (!is_far)
		vm_areas_add((struct vm_area){ start, start + CACHE_SIZE, .is_reserved = true });
	system_call(SYS_madvise, start, HOT_CACHE_SIZE, MADV_HUGEPAGE);
	system_call(SYS_madvise, start + HOT_CACHE_SIZE + HUGE_PAGE,
		    CACHE_SIZE - HOT_CACHE_SIZE - HUGE_PAGE, MADV_HUGEPAGE);
	cache = (uint8_t *)start;
	// An offset of 0 stands for none.
	hot.at = cache + sizeof(uint32_t);
	cold.at = cache + HOT_CACHE_SIZE;
	arch_emit_context_switch();
}

bool cache_is_used_up(void)
{
	// Undoing every link takes an exit for each, among the cold code.
	enum { HOT_MARGIN = 4 << 20, COLD_MARGIN = CACHE_SIZE / 16 };
	return code_offset(&hot) > HOT_CACHE_SIZE - HOT_MARGIN ||
	       code_offset(&cold) > CACHE_SIZE - COLD_MARGIN;
}

void cache_check_room(void)
{
	enum { MARGIN = 64 << 10 };
	if (code_offset(&hot) > HOT_CACHE_SIZE - MARGIN || code_offset(&cold) > CACHE_SIZE - MARGIN)
		refuse("its translated code outgrew %lu MB", HOT_CACHE_SIZE >> 20);
}
