// Stops a running thread for a moment under ptrace, and lets it go as if nothing had happened.
// Between stops it is not traced at all. One thread of ours makes all stops, and has no children.
#pragma once

#include <stdint.h>

#include "process/tracee.h"

struct ptrace_stop {
	struct tracee tracee;
	// A stop cuts a long write short. The tracing then lasts until the rest is written.
	bool is_writing, is_in_call;
	uint64_t words[ARCH_MAX_PTRACE_WORDS]; // the registers after the first part
};

// Returns 0 or an errno. The stop comes later, through ptrace_stop_next().
int ptrace_stop_begin(struct ptrace_stop *stop, pid_t tid);
// The id of a thread whose stop has come or that has ended, or 0. An exec can have changed it to
// that of its process. The exit of `own_child` is left unread.
pid_t ptrace_stop_next(pid_t own_child, enum tracee_event *event, siginfo_t *signal);
enum ptrace_stop_finding { FOUND_AT_WORK, FOUND_IN_CALL, FOUND_FALLING_ASLEEP };

enum ptrace_stop_finding ptrace_stop_look(const struct ptrace_stop *stop);
// Call it with each event of the thread. Returns true once the thread has been let go, and false
// while the tracing must go on.
bool ptrace_stop_end(struct ptrace_stop *stop, enum tracee_event event);
// Interrupts the thread. If the stop is waiting for the rest of a write, that write then returns
// with what it has done.
void ptrace_stop_hurry(const struct ptrace_stop *stop);
