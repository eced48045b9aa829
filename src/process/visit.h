// Stops a running thread for a moment under ptrace, and lets it go as if nothing had happened.
// Between visits it is not traced at all. One thread of ours makes all visits, and has no children.
#pragma once

#include <stdint.h>

#include "process/tracee.h"

struct visit {
	struct tracee tracee;
	// A stop cuts a long write short. The visit then lasts until the rest is written.
	bool is_writing, is_in_call;
	uint64_t words[ARCH_MAX_PTRACE_WORDS]; // the registers after the first part
};

// Returns 0 or an errno. The stop comes later, through visit_next().
int visit_begin(struct visit *visit, pid_t tid);
// The id of a visited thread that has stopped or ended, or 0. An exec can have changed it to that
// of its process. The exit of `own_child` is left unread.
pid_t visit_next(pid_t own_child, enum tracee_event *event, siginfo_t *signal);
enum visit_finding { FOUND_AT_WORK, FOUND_IN_CALL, FOUND_FALLING_ASLEEP };

enum visit_finding visit_look(const struct visit *visit);
// Takes each event of the thread. Returns false while the visit must go on.
bool visit_end(struct visit *visit, enum tracee_event event);
// Has a write that a visit waits for return with what is done.
void visit_hurry(const struct visit *visit);
