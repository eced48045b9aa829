// Keeps the program's signal handlers out while a thread talks to sear. This may run in a sled.
#pragma once

#include <stdint.h>

// Both return the mask for signals_set_mask(). The first takes a system call for each signal. The
// second may miss a handler that is very new.
uint64_t signals_block(void);
uint64_t signals_block_quickly(void);
void signals_set_mask(uint64_t mask);
