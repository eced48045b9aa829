// The processes and threads of a trace.
#pragma once

#include "collect/trace/session.h"

// Both take a request, and return its answer.
uint32_t lifetimes_add_process(struct session *session, const struct trace_mailbox *request);
uint32_t lifetimes_add_thread(struct session *session, const struct trace_mailbox *request,
			      uint32_t tid);

// Reads thread names again from /proc. A `process` or `tid` of 0 stands for all.
void lifetimes_read_names(struct session *session, uint32_t process, uint32_t tid);
// These two end the processes, and the threads, that no longer exist.
void lifetimes_tend_processes(struct session *session);
void lifetimes_tend_threads(struct session *session);
// Returns how many processes run on.
size_t lifetimes_end_all(struct session *session, pid_t command_pid, uint64_t time_ns);
void lifetimes_release(struct session *session);
// Logs the rest of a thread's calls, unless that was done. Those that are open end at `alive_ns`,
// when it was last known to be alive.
void lifetimes_close_calls(struct session *session, struct traced_thread *thread,
			   uint64_t alive_ns);
