// Finds where a call or a return need not keep the flags. The translator's lock must be held.
#pragma once

#include "translator/engine/blocks.h"

// Whether the code from this block on overwrites the flags before anything reads them. If it is
// not 0, `return_address` is where its function will return to.
bool ignores_flags(uint32_t block, uint64_t return_address);
