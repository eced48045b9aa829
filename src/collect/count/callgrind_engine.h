// Runs a program under valgrind's callgrind, and gathers the files that it writes.
#pragma once

#include "process/child.h"
#include "recording/recording.h"

struct callgrind_reader {
	// Together the parts hold each executed instruction once. A file lasts only for this call.
	struct error *(*add_part)(void *context, const char *path);
	// Called now and then while the program runs.
	void (*save_progress)(void *context);
	void *context;
};

// Start with a zeroed one.
struct callgrind_run {
	char *mirror; // a path that starts with this is a copy of what follows it
	int status;   // what sear should exit with, also after an error
};

// `region` is a function or NULL. Adds to `rec` how the run ended, and what was missed.
struct error *callgrind_run(const struct launch *launch, const char *region,
			    const struct callgrind_reader *reader, struct recording *rec,
			    struct callgrind_run *out);
void callgrind_run_release(struct callgrind_run *run);
