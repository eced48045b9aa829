// Finds where a call or a return need not keep the flags. The translator's lock must be held.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether the code from this address on overwrites the flags before anything reads them. If it is
// not 0, `return_address` is where its function will return to.
bool ignores_flags(uint64_t address, uint64_t return_address);
