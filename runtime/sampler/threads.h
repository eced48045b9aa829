// Gives each thread its timer, and a stack for the timer's signal. The thread's own stack may have
// no room for one, as in a coroutine or at the end of a deep recursion.
#pragma once

#include <stdbool.h>

// For the thread that starts the program, or that a fork leaves.
void thread_begin_first(void);
bool thread_has_timer(void);
// In a forked child, which inherits no timer.
void threads_forget_parent(void);
// Of all threads, for good.
void threads_stop_timers(void);
