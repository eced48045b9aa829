// Runs a program and records where it spends CPU time. docs/recording.md describes the method.
#pragma once

#include "base/output.h"
#include "collect/sample/subject.h"
#include "recording/recording.h"

enum stack_mode { STACKS_AUTO, STACKS_WINDOW, STACKS_EXACT, STACK_MODE_COUNT };

extern const char *const stack_mode_names[STACK_MODE_COUNT];

struct sampler_options {
	uint64_t rate;	      // samples for each second of CPU time
	uint64_t duration_ns; // or 0
	enum stack_mode stacks;
	bool off_cpu; // time spent waiting counts too
	// The events, if they are not the timer alone.
	bool snapshot;
	const char *events; // a list with commas, or NULL
	uint64_t period;    // events between samples, or 0 to follow from the rate
};

// Starts the child or attaches, and writes `rec` to `out` as it grows. With `publish`, the file
// takes its name once the program runs. Returns when the program has ended, the duration is over,
// or writing has failed; in the last two cases the program runs on, untouched.
struct error *sample_program(const struct sampler_options *options, struct subject subject,
			     struct recording *rec, struct output *out, bool publish);
