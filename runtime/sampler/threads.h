// Gives each thread its timer, and the memory for its signal stack.
#pragma once

#include <stdbool.h>

// For the thread that starts the program, or that a fork leaves.
void thread_begin_first(void);
bool thread_has_timer(void);
void thread_start_timer(void);
void thread_stop_timer(void);
// In a forked child, which inherits no timer.
void threads_forget_parent(void);
// Of all threads, for good.
void threads_stop_timers(void);
