// For the runtime that traces only calls.
#include "allocations.h"

void allocations_start(void)
{
}

struct wrapper *allocations_spare_wrappers(size_t namespace_index, size_t *count)
{
	(void)namespace_index;
	*count = 0;
	return NULL;
}
