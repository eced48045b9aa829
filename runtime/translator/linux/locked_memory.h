// mlockall for the program's mappings alone. The kernel's would also lock the translator's
// terabytes. The translator's lock guards all of it.
#pragma once

#include "translator/base/system.h"

// These two take the lock themselves, and take and return what the kernel's calls do.
long lock_all_memory(int flags);
long unlock_all_memory(void);

// What to add to the flags of the program's next mmap, and what to do for any new mapping.
int locked_memory_map_flags(void);
void locked_memory_add(uint64_t start, uint64_t end);

// A child with memory of its own inherits no locks.
void locked_memory_reset_after_fork(void);
// Leaves future mappings to the kernel.
void locked_memory_hand_over(void);
