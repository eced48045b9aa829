// The kinds of core in a machine, and the kernel's event source for each.
#pragma once

#include "pmu/cores.h"
#include "pmu/event.h"

enum { MAX_CORE_PMUS = 6 };

struct core_pmu {
	char *name;
	uint32_t type;
	struct cpu_list cpus; // empty if it serves all
	struct cpu_id id;
	const struct core *core;
};

// A machine without hardware counters has no PMU; a hybrid one has several.
struct machine {
	const char *root; // borrowed: the prefix of /sys and /proc in paths
	struct cpu_id id; // of the first CPU
	struct core_pmu pmus[MAX_CORE_PMUS];
	size_t pmu_count;
};

// `root` is "" for this machine.
void machine_read(const char *root, struct machine *out);
void machine_release(struct machine *machine);

// The index of the PMU that counts on this CPU, or 0.
size_t machine_pmu_of_cpu(const struct machine *machine, int cpu);

// Both take a path below /sys/bus/event_source/devices. machine_source_file() returns the first
// line of a file, which the caller owns, or NULL. machine_source_names() appends the sorted names
// in a folder.
PRINTF_LIKE(2) char *machine_source_file(const struct machine *machine, const char *format, ...);
void machine_source_names(const struct machine *machine, const char *folder,
			  struct string_list *out);
