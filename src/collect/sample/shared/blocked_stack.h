// The stack of a thread that waits in the kernel, read without stopping or waking it.
#pragma once

#include "unwind/address_space.h"

// Start with a zeroed one.
struct blocked_walker {
	struct walk walk;
	struct buffer room;
	struct map offset_in_function; // by module and address; plus two, or one if it is unknown
};

// False if the thread runs, or may not be read. The walk is true only if it did not run meanwhile.
bool walk_blocked_stack(struct blocked_walker *walker, pid_t tid, struct address_space *space);
void blocked_walker_release(struct blocked_walker *walker);
