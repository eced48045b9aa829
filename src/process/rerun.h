// Standard streams for a program that runs twice: both runs get the same input, and only the first
// shows its output. These functions change our own descriptors, which a child inherits.
#pragma once

#include "process/input_replay.h"

struct rerun {
	struct input_replay input;
	int saved[3]; // our own standard output and error, during the second run
	FILE *errors; // what the second run wrote to standard error
};

// Call it before starting any thread. Release *out even if this fails.
struct error *rerun_begin_first(struct rerun *out);
struct error *rerun_begin_second(struct rerun *rerun);
// Call it after each run.
void rerun_end(struct rerun *rerun);
// The second run's last line on standard error, owned by the caller.
char *rerun_last_words(const struct rerun *rerun);
void rerun_release(struct rerun *rerun);
