// Raises the limits on open files, locked memory and mapped memory. sear keeps a descriptor for
// each file of code and each counter, locks its rings in memory, and maps large sparse ones.
#pragma once

#include <stdbool.h>

// Raises the soft limits to the hard limits.
void limits_raise(void);
// For a forked child: goes back to the limits that sear was started with.
void limits_restore(void);
// Whether so few descriptors are left that some file may have failed to open.
bool limits_are_tight(void);
