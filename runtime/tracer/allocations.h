// The wrappers of the malloc family. Only the runtime for --allocs has them.
#pragma once

#include <stddef.h>

#include "next.h"
#include "objects.h"

// Until this is called, the wrappers only pass calls on.
void allocations_start(void);
// Patches the entry points of an allocator in an object that has just been loaded.
void allocations_patch(const struct object *object, uintptr_t bias, size_t count);
// Call it inside exit(). It has sear look for the blocks that nothing points to.
void allocations_finish(void);
// Returns a further set of wrappers, for the C library of this dlmopen() namespace. The caller sets
// their `next`.
struct wrapper *allocations_spare_wrappers(size_t namespace_index, size_t *count);
