// What code built with -finstrument-functions calls.
#pragma once

#include "common/system.h"

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);

void hooks_start(void);
// Measures the cost of the hooks for sear, unless it is known already. Call with signals blocked.
void hooks_measure(void);
