// Lets sear tidy up before job control (Ctrl+Z, or terminal use from the background) stops it.
#pragma once

#include <stdbool.h>

// For the main thread. Between these two, such signals wait.
void job_stop_defer(void);
void job_stop_end_deferring(void);

bool job_stop_is_pending(void);
// Stops, and returns after `fg` or `bg`.
void job_stop_obey(void);
