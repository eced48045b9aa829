// Joins peeled and unrolled iterations to their loops.
#pragma once

#include "collect/loops/executed_code.h"

// Compilers peel iterations off a loop, and unroll the remainder of a vector loop in full. Where
// the debug information shows such a copy of a loop's body, this makes it part of that loop.
void remainders_join_loops(struct executed_code *code);
