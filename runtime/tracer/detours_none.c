// For the architectures on which sear plans no detours.
#include "allocations.h"

void allocations_patch(const struct object *object, uintptr_t bias, size_t count)
{
	(void)object, (void)bias, (void)count;
}
