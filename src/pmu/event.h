// Helpers for perf_event_open(), and lists of CPUs.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"
#include "pmu/event_code.h"

struct cpu_list {
	int *items;
	size_t count, capacity;
};

// Appends the numbers of a list such as "0-3,6".
void cpu_list_parse(const char *text, struct cpu_list *out);
void online_cpus(struct cpu_list *out);

// Sets the fields that say what is counted and in which modes, and leaves the others as they are.
void set_event(struct perf_event_attr *attributes, const struct event_code *code,
	       enum cpu_modes modes);
// A timer of CPU time that starts disabled, sees user mode only, and stamps with clock_now_ns().
struct perf_event_attr cpu_clock_attributes(uint64_t period_ns);

// Both return a descriptor, or -1 and set errno. `leader` may be -1.
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu);
int perf_event_open_in_group(struct perf_event_attr *attributes, pid_t tid, int cpu, int leader);

// The setting /proc/sys/kernel/perf_event_NAME, or `fallback`.
long perf_event_setting(const char *name, long fallback);
