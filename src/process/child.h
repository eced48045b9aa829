// Starts the program to be measured so that it notices no difference: it gets the descriptors,
// environment, limits and signal settings that sear was started with.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"
#include "process/program_file.h"

enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

// How to run a program. All but `command` may be NULL.
struct launch {
	char *const *command;
	char *const *variables; // NAME=VALUE to set, or NAME to unset; ends with NULL
	const char *folder;
	// Takes the place of execv(), and returns an errno.
	int (*run_instead)(const void *context, const char *path, char *const *command);
	const void *context;
};

// For a forked child: takes on the limits, the environment and the folder.
void launch_apply(const struct launch *launch);

struct child {
	char *const *command;
	pid_t pid;
	int exit_fd; // readable once it has ended; -1 on kernels before 5.3
	bool started, exec_failed, ended;
	// What to exit with: the program's status, 128 + a signal, or why it could not start.
	int status;
	int signal;	 // the signal that ended it, or 0
	uint64_t end_ns; // when sear saw it end, by clock_now_ns()
	// These cover its threads, and the descendants that were waited for.
	uint64_t user_ns, kernel_ns;
	struct rusage usage;
	uint64_t memory_before_exec; // in bytes, at most; `usage.ru_maxrss` includes it
	int gate;
};

// Forks a child that waits before its exec. Call it before starting any thread. From now on,
// signals that are sent to sear alone are passed to the child; see signals.h.
struct error *child_prepare(const struct launch *launch, struct child **out);
// Lets the child exec, and returns an error if that fails.
struct error *child_start(struct child *child);
// For a child that has ended because its `run_instead` found that it cannot run the program.
struct error *child_fail(struct child *child, int os_code);
// Returns whether the child has ended, and if so collects its status.
bool child_poll(struct child *child);
// Waits for the child to end. No thread of ours may be tracing it.
void child_wait(struct child *child);
// The same, but it returns false once the time is over.
bool child_wait_for(struct child *child, uint64_t timeout_ns);
// A child that was never started ends without running anything; a running one runs on.
void child_free(struct child *child);
DEFINE_DROP(child)

uint64_t usage_cpu_ns(const struct rusage *usage);
