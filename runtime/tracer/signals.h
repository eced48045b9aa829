// Keeps the program's signal handlers out while a thread talks to sear. This may run in a sled.
#pragma once

#include <stdint.h>

// Returns the mask for signals_set_mask().
uint64_t signals_block(void);
void signals_set_mask(uint64_t mask);
