// Passes on to the program each signal that sear got and the program did not. The two share a
// process group, so whatever is sent to the group must not be passed on; see witness.h.
#pragma once

#include <signal.h>

#include "base/error.h"

struct forwarding;

// Takes these signals in a thread of its own, so every other thread must block them. The program
// must still be waiting before its exec. Call it from the main thread, with every signal blocked.
struct error *forwarding_start(pid_t program, char *const *command, const sigset_t *signals,
			       struct forwarding **out);
// Call it before the program is reaped, so that its pid cannot have been reused. Sets *received to
// all signals that came, and frees `forwarding`.
void forwarding_stop(struct forwarding *forwarding, sigset_t *received);

// Call it from the handler of a signal that sear does not block, to have that signal forwarded like
// the others.
void forwarding_hand_over(const siginfo_t *info);
