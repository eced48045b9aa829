// Finds the files that a running process was given. Its other arguments may hold secrets, and never
// leave memory.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

// Appends the process's arguments and what their paths are relative to: the root, the current
// folder, and then argv, each with a NUL. It opens none of those paths, and so cannot hang on a
// file server.
//
// Returns false, and appends nothing, if the process is gone, has no arguments yet, or no longer
// has this `name`, as after a further exec. A `name` of NULL fits any.
bool arguments_copy(pid_t pid, const char *name, struct buffer *out);

// Appends those that name a regular file, as they were given, each once and with a NUL.
void arguments_keep_files(const char *copy, size_t size, struct buffer *out);

// Does both.
bool arguments_read_files(pid_t pid, const char *name, struct buffer *out);
