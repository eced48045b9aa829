// Starts the translator in place of a program.
#pragma once

#include <limits.h>

#include "process/child.h"

struct translator_launch {
	const char *translator;
	int segment;
	bool hermetic;
	char *const *variables; // that a hermetic program gets too
};

// Copies the path of the Zydis that sear itself uses, which the translator is to load.
struct error *translator_find_zydis(char out[PATH_MAX]);

// A launch's `run_instead`, with a struct translator_launch as its context.
int translator_exec(const void *context, const char *path, char *const *command);
