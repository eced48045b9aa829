// For the runtime that traces only calls.
#include "allocations.h"

void allocations_start(void)
{
}

void allocations_patch(const struct object *object, uintptr_t bias, size_t count)
{
	(void)object, (void)bias, (void)count;
}

void allocations_finish(void)
{
}

struct wrapper *allocations_spare_wrappers(size_t namespace_index, size_t *count)
{
	(void)namespace_index;
	*count = 0;
	return NULL;
}
