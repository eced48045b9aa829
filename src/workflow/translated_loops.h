// The counting pass of a roofline, for a program that was not built with the plugin.
#pragma once

#include "collect/loops/counted.h"
#include "process/child.h"

bool can_count_loops_by_translator(void);

// Runs the program once, on the real CPU and in its usual environment. Sets *status to the
// program's, and keeps what was counted if that is a failure. Release *out even if the call fails.
struct error *count_loops_by_translator(const struct launch *launch, struct counted_loops *out,
					int *status);
