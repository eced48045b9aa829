// Standard streams for a program that runs twice: both runs get the same input, and only the first
// shows its output. It works on our own descriptors, which a child takes over.
#pragma once

#include "process/input_replay.h"

struct rerun {
	struct input_replay input;
	int saved[3]; // our own standard output and error, during the second run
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
