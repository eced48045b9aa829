// Raises the limits on open files and locked memory. sear keeps a descriptor for each file of code
// and each counter, and locks its rings in memory.
#pragma once

#include <stdbool.h>

// Raises both soft limits to the hard limits.
void limits_raise(void);
// For a forked child: goes back to the limits that sear was started with.
void limits_restore(void);
// Whether so few descriptors are left that some file may have failed to open.
bool limits_are_tight(void);
