// A process that removes temporary files once sear is gone, even after SIGKILL to its whole group.
#pragma once

#include <sys/types.h>

// All zero stands for none.
struct sweeper {
	pid_t pid;
	int lifeline; // a pipe; the sweep begins when it is closed
};

// `sweep` runs in a forked process that has no descriptors. If there can be no such process, the
// sweeper stays zero, and only a killed sear leaves something behind.
struct sweeper sweeper_start(void (*sweep)(const void *context), const void *context);
// Ends the process without a sweep, for when sear has removed the files itself.
void sweeper_cancel(struct sweeper *sweeper);
// Lets the sweep begin now, and does not wait for it.
void sweeper_release(struct sweeper *sweeper);
