// The file systems of processes that see other files than we do, as those in containers.
#pragma once

#include <stddef.h>
#include <sys/types.h>

// What to put before a path of that process to reach its file, even after it has ended; "" if it
// sees what we see, or is out of reach. The text lasts for good. Any thread may call these.
const char *process_root(pid_t pid);
// The roots that process_root() has met, and then NULL.
const char *process_root_at(size_t index);
