// Tells why the samples of a run fall short of the CPU time that the kernel charged to it.
//
// A timer cannot fire while the host of a virtual machine has taken the CPU away, and afterwards it
// fires only once. The kernel means to charge such time to nobody. But it learns of it only when
// the CPU is back, and by then another CPU may have added it to the thread that was running.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

// All numbers are in sampling periods.
struct shortfall {
	uint64_t missing;
	uint64_t lost;
	uint64_t untimed;  // charged to the program while it had no timer
	uint64_t in_tails; // what the ends of its threads can be expected to leave unsampled
	uint64_t stolen;   // from all CPUs during the run
	bool with_kernel;
};

// Adds each cause that can account for a good part of what is missing, with "; " between them.
void shortfall_explain(const struct shortfall *shortfall, struct buffer *out);

// How long a host has taken the CPUs away from this machine since it started, in all.
uint64_t machine_stolen_ns(void);
