// The counting pass of a roofline under the translator.
#pragma once

#include "collect/loops/counted.h"
#include "process/child.h"
#include "wire/simulation.h"

// The caches of this machine as one of so many busy threads has them. It is off if the kernel does
// not tell their sizes.
struct simulation traffic_model(uint32_t threads);

struct translated_pass {
	struct simulation model;
	// The pass sets the rest.
	int status; // the program's
	bool has_run, has_timer;
	uint64_t wall_ns;
	char *clocked_function; // see clocked_loops.h; the caller frees it
	uint64_t model_ns;	// the CPU time that the model took
};

// Runs the program once, on the real CPU and in its usual environment. It keeps what was counted if
// the program fails. Release *out even if the call fails.
struct error *count_loops_by_translator(const struct launch *launch, struct translated_pass *pass,
					struct counted_loops *out);
