// A process that removes temporary files once sear is gone, even after SIGKILL to its whole group.
#pragma once

#include <sys/types.h>

// All zero stands for none.
struct sweeper {
	pid_t pid;
	int lifeline; // it begins when this is closed
};

// `sweep` runs in a forked process that has no descriptors. If there can be no such process, the
// sweeper stays zero, and only a killed sear leaves something behind.
struct sweeper sweeper_start(void (*sweep)(const void *context), const void *context);
// For when sear has tidied up itself.
void sweeper_cancel(struct sweeper *sweeper);
// Lets it begin now, and does not wait for it.
void sweeper_release(struct sweeper *sweeper);
