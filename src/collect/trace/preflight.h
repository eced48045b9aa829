// What a binary tells about a trace before it runs.
#pragma once

#include "collect/trace/tracer.h"
#include "elf/binary.h"

// Fails if tracing this command is sure to give nothing. If that is only likely, *warning is set,
// and owned by the caller.
struct error *trace_preflight(const char *command, const struct tracer_options *options,
			      char **warning);

// Whether only the translator can trace the allocations of this command.
bool heap_needs_translator(const char *command);

struct obstacle {
	const char *reason;	  // in words that follow "it"; NULL if there is none
	uint32_t foreign_machine; // the ELF number, if it has a loader of another architecture
};

// Why the runtime cannot enter this program, or the interpreter of this script.
struct obstacle find_obstacle(const char *path);
