// Learns from /proc what no record of the kernel has told: the threads and code that are there now.
#pragma once

#include "collect/sample/samples.h"

// Starts a new row for the process, as an exec does. `at.tid` is any thread of it that still runs.
void snapshot_process(struct samples *samples, struct task_moment at);
// Returns the thread's row.
uint32_t snapshot_thread(struct samples *samples, struct task_moment at);
// Does nothing if the code is as it was when *digest was set; start with 0.
void snapshot_mappings(struct samples *samples, struct task_moment at, uint64_t *digest);
