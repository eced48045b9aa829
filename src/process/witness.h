// A signal does not say whether it was sent to a process or to its whole group. The witness is an
// idle process in sear's group that reports each signal it gets: one that both got went to the
// group, and one that only sear got was sent to sear alone.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct witness {
	pid_t pid;
	int reports; // readable when there is news; -1 if someone has killed the witness
	bool is_asked;
};

// Call it from the main thread, with every signal blocked. The witness keeps no descriptor of ours,
// and ends when sear does. It shows `command` as its arguments.
struct error *witness_start(char *const *command, struct witness *out);
// Returns the next signal that the witness has reported, or 0. If that signal went to the group,
// sear has got its own copy by now.
int witness_next(struct witness *witness);
// After this, witness_next() waits until every signal that the witness has by now is reported.
void witness_ask(struct witness *witness);
void witness_stop(struct witness *witness);
