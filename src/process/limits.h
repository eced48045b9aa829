// sear keeps a descriptor for each file of code and each counter, and locks its rings in memory.
#pragma once

// Takes all that the hard limits allow of both.
void limits_raise(void);
// For a forked child: goes back to the limits that sear was started with.
void limits_restore(void);
