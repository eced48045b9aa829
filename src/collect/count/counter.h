// Runs a program under the translator and records its exact instruction counts. docs/counting.md
// describes the method.
#pragma once

#include "base/output.h"
#include "collect/common/partial_file.h"
#include "process/child.h"
#include "recording/recording.h"
#include "wire/simulation.h"

enum cpu_profile { CPU_NATIVE, CPU_OLD, CPU_USUAL, CPU_NEW, CPU_PROFILE_COUNT };
enum context_mode {
	CONTEXTS_AUTO,
	CONTEXTS_FUNCTION,
	CONTEXTS_INSTRUCTION,
	CONTEXTS_NONE,
	CONTEXT_MODE_COUNT
};

extern const char *const cpu_profile_names[CPU_PROFILE_COUNT];
extern const char *const context_mode_names[CONTEXT_MODE_COUNT];

struct counter_options {
	const char *region; // a function or a region marked with sear.h; NULL counts everything
	enum cpu_profile cpu;
	enum context_mode contexts;
	bool hermetic;		// a minimal environment, seeded randomness and a counted clock
	bool counts_idle_lanes; // see idle_lanes.h
	// Makes calls of small functions cheap. It needs CONTEXTS_NONE, and such a function's total
	// can count a signal handler's calls of it twice.
	bool inlines_calls;
	struct simulation simulation;
};

// Runs the program to its end, fills `rec`, and writes it to `out`, which the caller finishes. Sets
// *status to what sear should exit with. If part of the run could not be counted, the recording is
// still written, with the fact `incomplete` and a note that says why. `partial` may be NULL.
struct error *count_program(const struct counter_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, struct partial_file *partial,
			    int *status);
