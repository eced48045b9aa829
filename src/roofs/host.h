// What the kernel tells of the CPUs and the memory that the roofs are measured on.
#pragma once

#include <sched.h>
#include <stdint.h>

enum { MAX_CACHE_LEVELS = 4 };

struct host {
	cpu_set_t cpus; // those that sear may use
	uint32_t cpu_count;
	// The data caches of the first of those CPUs. A size of 0 is absent or unknown.
	struct {
		uint64_t size;
		uint32_t ways, line_size; // or 0
		uint32_t sharers;	  // how many of `cpus` share this cache
	} caches[MAX_CACHE_LEVELS];
	uint64_t spare_memory;
};

void host_describe(struct host *host);
// Describes the machine in a text that changes whenever its roofs may have. The caller frees it.
char *host_identity(const struct host *host);
// The CPU time that other processes and other guests have taken, from an arbitrary start.
double host_foreign_seconds(void);
