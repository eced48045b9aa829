// The file systems of processes that see other files than we do, as those in containers.
#pragma once

#include <stddef.h>
#include <sys/types.h>

// Returns the prefix that makes a path of that process lead to its file, even after it has ended.
// That is "" if the process sees the files that we see, or is out of reach. The text is never
// freed. Any thread may call these two functions.
const char *process_root(pid_t pid);
// The prefixes that process_root() has found so far, by index; NULL past the last.
const char *process_root_at(size_t index);
