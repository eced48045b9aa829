// The handler of the timers' signal.
#pragma once

#include <stdbool.h>
#include <ucontext.h>

// The GNU C library keeps this signal for cancelling threads. It lets no program handle, block or
// wait for it, and its own handler ignores any that it has not sent itself. So a program can
// neither see our use of it, nor get in its way.
enum { TICK_SIGNAL = 32 };

// Installs our handler in front of whichever is there.
void tick_take_signal(void);
// For a new timer: the thread's earlier time is not that of its next sample.
void tick_restart_clock(void);
// Whether a signal with this context came while its thread was in our handler.
bool tick_was_interrupted(const ucontext_t *context);
