// Chains of dependent operations, which make each trip of a loop wait for the one before.
#pragma once

#include "collect/loops/executed_code.h"

// Searches the loops that have no inner loops, and sets their LOOP_CHAIN counts. Says for each loop
// whether it was searched and has no chain that keeps it from using vectors. The caller frees that.
bool *chains_find(const struct executed_code *code, struct counted_loops *counted);
