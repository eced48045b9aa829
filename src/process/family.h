// Finds the threads of some processes and of their descendants by scanning /proc, for cases where
// no event reports them. A thread that lives only between two scans is missed.
#pragma once

#include "base/array.h"
#include "process/proc.h"

struct family_thread {
	pid_t pid, tid;
};

struct family {
	struct pid_list members; // add the first processes here; their descendants are found
	struct pid_list strangers;
	ARRAY(struct family_thread) threads;
	long last_pid;
	uint64_t looked_ns;
};

// Scans again if needed, which is cheap while no new task starts. Returns whether it has renewed
// `threads`.
bool family_look(struct family *family);
void family_release(struct family *family);
