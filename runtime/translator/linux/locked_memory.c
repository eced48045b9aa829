#include "translator/linux/locked_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "translator/base/vm_areas.h"

// The flags of the last mlockall, if they had MCL_FUTURE.
static int future;

// Like mlockall, it fills the pages that it can, and minds none that it cannot.
static void lock(uint64_t start, uint64_t end, int flags)
{
	system_call(SYS_mlock2, start, end - start, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
}

// Whether the kernel lets this process lock as much as the program has mapped. Only a capability
// lets it pass its limit, which a mapping of that size shows without changing any lock.
static bool may_lock_all(void)
{
	struct rlimit limit = { 0 };
	uint64_t size = 0;
	for (struct vm_area *area = vm_area_from(0); area; area = vm_area_next(area))
		size += area->is_reserved ? 0 : area->end - vm_area_mapped_start(area);
	system_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
	if (size <= limit.rlim_cur)
		return true;
	size = page_down(limit.rlim_cur) + PAGE_SIZE;
	long probe = system_call(SYS_mmap, NULL, size, PROT_NONE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_LOCKED, -1);
	if (!failed(probe))
		system_call(SYS_munmap, probe, size);
	return !failed(probe);
}

long lock_all_memory(int flags)
{
	if (!(flags & (MCL_CURRENT | MCL_FUTURE)) ||
	    (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)))
		return -EINVAL;
	// An empty range tells whether the process may lock anything.
	long result = system_call(SYS_mlock, 0, 0);
	if (result == -EPERM)
		return result;
	translator_lock();
	result = (flags & MCL_CURRENT) && !may_lock_all() ? -ENOMEM : 0;
	if (!failed(result))
		future = flags & MCL_FUTURE ? flags : 0;
	for (struct vm_area *area = vm_area_from(0);
	     area && (flags & MCL_CURRENT) && !failed(result); area = vm_area_next(area))
		if (!area->is_reserved)
			lock(vm_area_mapped_start(area), area->end, flags);
	translator_unlock();
	return result;
}

long unlock_all_memory(void)
{
	translator_lock();
	future = 0;
	long result = system_call(SYS_munlockall);
	translator_unlock();
	return result;
}

int locked_memory_map_flags(void)
{
	return future && !(future & MCL_ONFAULT) ? MAP_LOCKED : 0;
}

void locked_memory_add(uint64_t start, uint64_t end)
{
	if (future)
		lock(start, end, future);
}

void locked_memory_reset_after_fork(void)
{
	future = 0;
}

void locked_memory_hand_over(void)
{
	if (future)
		system_call(SYS_mlockall, future & ~MCL_CURRENT);
}
