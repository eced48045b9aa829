// The perf events that follow a program and all its descendants: on each CPU, one ring of samples
// and one of task records (mappings, forks, names), since losing one of those spoils later stacks.
#pragma once

#include "arch/arch.h"
#include "base/error.h"
#include "pmu/ring.h"

struct ring_list {
	struct ring *items;
	size_t count, capacity;
};

struct events {
	const struct arch *arch;
	struct ring_list sample_rings, task_rings;
	uint64_t period_ns;
	uint32_t window; // bytes of stack that the kernel copies
	bool with_kernel;
	bool counts_loss;
};

// They start at the next exec of `pid`.
struct error *events_open(const struct arch *arch, pid_t pid, uint64_t rate, struct events **out);
void events_disable(const struct events *events);
void events_free(struct events *events);
DEFINE_DROP(events)

struct event_totals {
	uint64_t cpu_ns; // user and kernel
	// The kernel reports a loss only with the next record; these include what came after the
	// last.
	uint64_t lost_samples, lost_task_records;
};

struct event_totals events_totals(const struct events *events);
