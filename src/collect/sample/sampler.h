// Runs a program and records where it spends CPU time. docs/recording.md describes the method.
#pragma once

#include "base/output.h"
#include "collect/sample/shared/subject.h"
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

// These write `rec` to `out` as it grows. With `publish`, the file takes its name once the program
// runs. They return when the program has ended, the duration is over, or writing has failed; in the
// last two cases the program runs on, untouched. *child is the caller's, also after a failure.
struct error *sample_command(const struct sampler_options *options, const struct launch *launch,
			     struct child **child, struct recording *rec, struct output *out,
			     bool publish);
struct error *sample_attached(const struct sampler_options *options,
			      const struct attachment *attachment, struct recording *rec,
			      struct output *out, bool publish);
