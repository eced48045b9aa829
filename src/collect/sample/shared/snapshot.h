// Learns from /proc what no record of the kernel has told: the threads and code that are there now.
#pragma once

#include "collect/sample/shared/samples.h"
#include "process/proc.h"

// Starts a new row for the process, as an exec does. `at.tid` is any thread of it that still runs.
void snapshot_process(struct samples *samples, struct task_moment at);
// Returns the thread's row.
uint32_t snapshot_thread(struct samples *samples, struct task_moment at);
// Does nothing if the code is as it was when *digest was set; start with 0.
void snapshot_mappings(struct samples *samples, struct task_moment at, uint64_t *digest);

// What was last seen of a process.
struct process_snapshot {
	uint64_t code_start, stack_start; // which change with an exec
	uint64_t mapped_bytes, digest;
	bool has_changed; // its size, since its mappings were read
	// From the first on they are read again if it has changed, and from the second in any case.
	uint64_t cheap_ns, stale_ns;
};

// For a sampler that gets no records at all. A zeroed one is empty.
struct snapshots {
	struct process_snapshot *items; // by row
	size_t count, capacity;
};

// Brings the thread and its process up to date before a sample. Returns the thread's row.
uint32_t snapshots_catch_up(struct snapshots *snapshots, struct samples *samples,
			    struct task_moment at, const struct thread_stat *stat);
// For a thread that stands still: catches up, and sets the walk of `samples`. Returns the row.
uint32_t snapshots_walk(struct snapshots *snapshots, struct samples *samples, struct task_moment at,
			const struct thread_stat *stat, const struct registers *registers);
void snapshots_release(struct snapshots *snapshots);
