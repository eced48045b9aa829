// A CPU-time timer that sends one thread SIGSTOP, for its tracer to intercept.
//
// SIGSTOP cannot be blocked, caught or waited for, so the program never sees it. The timer fires
// only in user mode, so no system call is interrupted. And should we die with a stop under way,
// the kernel itself sends SIGCONT as it closes our descriptors.
#pragma once

#include <signal.h>

#include "pmu/ring.h"

struct stop_timer {
	struct ring ring; // not mapped if locked memory has run out
	int pipes[4];
};

// Returns 0 or an errno; close it either way. The timer starts disabled.
int stop_timer_open(struct stop_timer *timer, pid_t tid, uint64_t period_ns);
void stop_timer_enable(const struct stop_timer *timer, bool enabled);
void stop_timer_set_period(const struct stop_timer *timer, uint64_t period_ns);
bool stop_timer_sent(const struct stop_timer *timer, const siginfo_t *signal);
// The CPU time that the thread has used while the timer was enabled.
uint64_t stop_timer_cpu_ns(const struct stop_timer *timer);
// When it last fired, or 0 if that is not known.
uint64_t stop_timer_fired_ns(struct stop_timer *timer);
// Only once none of its signals is pending.
void stop_timer_close(struct stop_timer *timer);
