// Follows processes and threads through fork, exec and exit, and keeps their rows in the recording.
#pragma once

#include "recording/writer.h"
#include "unwind/address_space.h"

// A thread, and when something happened to it.
struct task_moment {
	pid_t pid, tid;
	uint64_t time_ns;
};

struct live_process {
	struct address_space space;
	uint32_t thread_count;
	bool is_starting; // between an exec and the new program's first instruction
	// Of the looks at its arguments that are left. They show only a moment after the exec.
	uint8_t tries_for_files;
};

struct tasks {
	struct recording *rec;
	struct writer *writer;
	struct code_files *files;
	uint64_t start_ns;
	ARRAY(struct live_process) processes; // by row
	struct map process_by_pid, thread_by_tid;
};

static inline struct tasks tasks_init(struct recording *rec, struct writer *writer,
				      struct code_files *files)
{
	return (struct tasks){ rec, writer, files };
}

// Records the start of a process or of a thread.
void tasks_fork(struct tasks *tasks, struct task_moment at, pid_t parent_pid, pid_t parent_tid);
void tasks_exec(struct tasks *tasks, struct task_moment at, const char *program);
// For a process that has just made its exec. `copy` is from arguments_copy(), or empty if that
// failed; tasks_try_for_files() then tries again, whenever the process shows that it still runs.
void tasks_take_arguments(struct tasks *tasks, pid_t pid, const char *copy, size_t size);
void tasks_try_for_files(struct tasks *tasks, uint32_t thread);
void tasks_rename(struct tasks *tasks, struct task_moment at, const char *name);
void tasks_exit(struct tasks *tasks, struct task_moment at);
// Returns the thread's row. If the event of its fork was lost, this adds a row for it.
uint32_t tasks_thread_at(struct tasks *tasks, struct task_moment at);
// The result is valid until the next call of a function above.
struct live_process *tasks_process_of(struct tasks *tasks, uint32_t thread);
uint64_t tasks_since_start(const struct tasks *tasks, uint64_t time_ns);
void tasks_release(struct tasks *tasks);
