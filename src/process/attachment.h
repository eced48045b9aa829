// Running processes that sear watches from outside, and leaves as they are.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "process/proc.h"

struct attachment {
	struct pid_list pids;	     // none for the whole machine
	ARRAY(uint64_t) start_times; // these tell each process from a later one with the same id
	struct string_list command;  // the command line of the first process; ends with NULL
};

// `list` is "PID[,PID...]", or NULL for the whole machine. A thread's id stands for its process.
// Release *out even if this fails.
struct error *attachment_open(const char *list, struct attachment *out);
void attachment_release(struct attachment *attachment);

// Between these two, Ctrl+C and the like end the watch, and not sear.
void attachment_catch_signals(void);
void attachment_restore_signals(void);
// Whether such a signal has come, or all of the processes have ended.
bool attachment_is_over(const struct attachment *attachment);

// Opens perf events for the threads of an attachment. A thread inherits the events of the one that
// starts it. So if a thread appears while events are being opened, nobody knows whether it has
// inherited them, and all must be closed and opened anew.
struct thread_opener {
	int (*open)(void *context, pid_t tid); // returns 0 or an errno
	void (*close_all)(void *context);
	void *context;
};

// Opens events once for every thread. Sets *may_lack_some if new threads kept appearing.
struct error *attachment_cover(const struct attachment *attachment, struct thread_opener opener,
			       bool *may_lack_some);

#define MAY_LACK_THREADS_NOTE \
	"Threads kept starting while sear attached, and a few of those may be missing."
