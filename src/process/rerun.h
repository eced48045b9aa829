// Standard streams for a program that runs twice: both runs get the same input, and only the first
// shows its output. It works on our own descriptors, which a child takes over.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct rerun {
	int saved[3]; // our own standard streams
	off_t start;  // of an input that can be read again, or -1
	FILE *copy;   // of one that cannot
	pid_t relay;  // the process that makes the copy
	bool lost_input;
	FILE *errors; // what the second run wrote to standard error
};

// Call it before starting any thread. Release *out either way.
struct error *rerun_begin_first(struct rerun *out);
struct error *rerun_begin_second(struct rerun *rerun);
// After each run.
void rerun_end(struct rerun *rerun);
// The second run's last line on standard error, owned by the caller.
char *rerun_last_words(const struct rerun *rerun);
void rerun_release(struct rerun *rerun);
