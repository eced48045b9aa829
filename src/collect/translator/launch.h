// Starts the translator in place of a program.
#pragma once

#include <limits.h>

#include "process/child.h"
#include "recording/recording.h"
#include "wire/translator.h"

struct translator_launch {
	char *translator;
	int segment;
	bool hermetic;
	char *const *variables; // that a hermetic program gets too
};

// Copies the path of the Zydis that sear itself uses, which the translator is to load.
struct error *translator_find_zydis(char out[PATH_MAX]);
// Finds the translator, and makes the shared memory. Release that with segment_detach().
struct error *translator_prepare(struct translator_launch *launch, struct wire_header **header);

static inline void translator_launch_release(struct translator_launch *launch)
{
	free(launch->translator);
}

// A launch's `run_instead`, with a struct translator_launch as its context.
int translator_exec(const void *context, const char *path, char *const *command);

// For a run whose header has a `start_error`. It sets the child's status.
struct error *translator_explain_refusal(const struct wire_header *header, struct child *child,
					 const char *advice);
// Records what the translators had to say.
void translator_describe_end(const struct wire_header *header, struct recording *rec);
