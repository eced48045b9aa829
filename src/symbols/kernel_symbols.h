// Symbolizes kernel addresses from /proc/kallsyms.
#pragma once

#include "base/buffer.h"
#include "symbols/lookup.h"

// The id of this boot, owned by the caller. Kernel addresses mean nothing in another one.
char *kernel_boot_id(void);

// The kernel takes a tenth of a second to list its symbols. This starts reading the list now, in a
// thread of idle priority.
void kernel_symbols_read_ahead(void);

// Sets `symbol`, `start` and `size` from the running kernel's list.
void find_kernel_symbols(struct lookups *lookups);
