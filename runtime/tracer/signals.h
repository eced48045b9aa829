// Keeps the program's signal handlers out while a thread talks to sear. This may run in a sled.
#pragma once

#include <stdint.h>

// Both return the old mask, for signals_set_mask(). signals_block() takes a system call for each
// signal. signals_block_quickly() may miss a handler that was installed very recently.
uint64_t signals_block(void);
uint64_t signals_block_quickly(void);
void signals_set_mask(uint64_t mask);
