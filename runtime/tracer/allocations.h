// The wrappers of the malloc family. Only the runtime for --allocs has them.
#pragma once

#include <stddef.h>

#include "next.h"

// Until this is called, the wrappers only pass calls on.
void allocations_start(void);
// Returns a further set of wrappers, for the C library of this dlmopen() namespace. The caller sets
// their `next`.
struct wrapper *allocations_spare_wrappers(size_t namespace_index, size_t *count);
