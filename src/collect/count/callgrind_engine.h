// Runs a program under valgrind's callgrind, and gathers the files that it writes.
#pragma once

#include "process/child.h"
#include "recording/recording.h"

// Start with a zeroed one.
struct callgrind_run {
	struct string_list files; // together they hold each executed instruction once
	char *folder;		  // which holds them until the release
	char *mirror;		  // a path that starts with this is a copy of what follows it
	int status;		  // what sear should exit with, also after an error
};

// `region` is a function or NULL. Adds to `rec` how the run ended, and what was missed.
struct error *callgrind_run(const struct launch *launch, const char *region, struct recording *rec,
			    struct callgrind_run *out);
void callgrind_run_release(struct callgrind_run *run);
