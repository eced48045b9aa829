// Loops that run until a clock says so. The counting pass is slower, so they do less work in it.
#pragma once

#include "collect/loops/executed_code.h"

// The name of a function that has such a loop with a notable share of all instructions, or NULL.
// The caller owns it.
char *clocked_loops_find(const struct executed_code *code, const struct counted_loops *counted);

// Whether the program set a timer or slept, after which it may have told its loops to stop.
bool clocked_loops_have_timer(const struct executed_code *code);
