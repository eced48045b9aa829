// What the commands that build their program first have in common: they sample, count or trace it.
#pragma once

#include "cli/shared/count_setup.h"
#include "cli/shared/sample_setup.h"
#include "cli/shared/trace_setup.h"
#include "workflow/target.h"

extern const struct flag building_flags[];
extern const struct flag allocating_flags[];

struct built_run {
	bool counts;
	struct counting counting;     // if it counts
	struct collection collection; // if not
	struct sampler_options sampler;
	struct tracer_options tracer;
};

// For a command that has --trace and the flags for tracing. Also checks that the results can be
// written. Release *out even if the call fails.
struct error *read_traceable_run(const struct arguments *arguments, struct built_run *out);
// The same for a command that has the allocating flags.
struct error *read_allocating_run(const struct arguments *arguments, struct built_run *out);
void built_run_release(struct built_run *built);

// Fails, with the status that a shell would give, if the build tool is not installed.
struct error *need_tool(const char *name, const char *advice, int *status);

// Runs the target with these further arguments. Sets the status to exit with.
struct error *run_target(const struct built_run *built, struct target *target, char *const *more,
			 int *status);
