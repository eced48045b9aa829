// Lets sear tidy up before job control (Ctrl+Z, or terminal use from the background) stops it.
#pragma once

#include <stdbool.h>

// Call these on the main thread. Between the two, stop signals stay pending.
void job_stop_defer(void);
void job_stop_end_deferring(void);

bool job_stop_is_pending(void);
// Lets a pending stop signal stop sear, and returns after `fg` or `bg`.
void job_stop_obey(void);
