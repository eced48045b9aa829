// Standard input for a program that runs several times. Every run gets the same input, and sear
// takes from its own only what the program has read. These functions change our own descriptor 0,
// which a child inherits.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

enum replay_mode {
	// For later runs that are hidden: their input ends where the first one stopped reading.
	REPLAY_ONLY,
	// For runs that the user sees: each may read further than those before. A terminal is not
	// replayed, and each run reads it directly.
	REPLAY_AND_READ_ON
};

struct input_replay {
	enum replay_mode mode;
	int saved;	  // our own standard input, while a pipe has its place; or 0
	off_t start, end; // what the first run read of a file; `start` is -1 for other input
	FILE *copy;	  // a copy of what was read, if the input is no file
	pid_t relay;	  // the process that feeds the current run, or 0
	int control;	  // a socket to it
	bool is_replaying;
	bool lost_input; // there was no room for all of the copy
};

// One that has seen no run yet, and is safe to release.
static inline struct input_replay input_replay_init(void)
{
	return (struct input_replay){ .start = -1 };
}

// Call these before starting any thread. Release *out even after a failure.
struct error *input_replay_begin_first(enum replay_mode mode, struct input_replay *out);
struct error *input_replay_begin_again(struct input_replay *replay);
// Call it after each run.
void input_replay_end(struct input_replay *replay);
void input_replay_release(struct input_replay *replay);
