// sear keeps a descriptor for each file of code and each counter, and locks its rings in memory.
#pragma once

#include <stdbool.h>

// Takes all that the hard limits allow of both.
void limits_raise(void);
// For a forked child: goes back to the limits that sear was started with.
void limits_restore(void);
// Whether so few descriptors are left that some file may have failed to open.
bool limits_are_tight(void);
