// Starts the translator in place of a program.
#pragma once

#include "process/child.h"

struct translator_launch {
	const char *translator;
	int segment;
	bool hermetic;
	char *const *variables; // that a hermetic program gets too
};

// A launch's `run_instead`, with a struct translator_launch as its context.
int translator_exec(const void *context, const char *path, char *const *command);
