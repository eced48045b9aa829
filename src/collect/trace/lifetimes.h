// The processes and threads of a trace.
#pragma once

#include "collect/trace/session.h"

// Both take a question, and return its answer.
uint32_t lifetimes_add_process(struct session *session, const struct trace_mailbox *question);
uint32_t lifetimes_add_thread(struct session *session, const struct trace_mailbox *question,
			      uint32_t tid);

// Reads the names of a process's threads again, or with 0 of all threads.
void lifetimes_read_names(struct session *session, uint32_t process);
// Both end those that are gone.
void lifetimes_tend_processes(struct session *session);
void lifetimes_tend_threads(struct session *session);
// Returns how many processes run on.
size_t lifetimes_end_all(struct session *session, pid_t command_pid, uint64_t time_ns);
void lifetimes_release(struct session *session);
