#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

struct cpu_list {
	int *items;
	size_t count, capacity;
};

void online_cpus(struct cpu_list *out);

// A timer of CPU time that starts disabled, sees user mode only, and stamps with clock_now_ns().
struct perf_event_attr cpu_clock_attributes(uint64_t period_ns);

// Returns a descriptor, or -1 and sets errno.
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu);

// The setting /proc/sys/kernel/perf_event_NAME, or `fallback`.
long perf_event_setting(const char *name, long fallback);
