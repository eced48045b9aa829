// Accounts for the CPU time that a process uses after its last thread's timer has stopped.
//
// Kernels since 2025 stop it before they free the memory of the process, which takes a large
// one a tenth of a second. Its CPU clock can still be read until its parent has waited for it.
#pragma once

#include "collect/sample/shared/samples.h"

struct exiting_process {
	uint32_t thread; // the row of the last one
	clockid_t clock;
	uint64_t used_ns, grown_ns; // the latest reading, and when that last changed
};

// A zeroed one is empty.
struct exits {
	ARRAY(struct exiting_process) exiting;
	uint64_t owed_ns; // less than a period
	uint64_t written; // periods
	uint32_t module;
};

// Takes a MESSAGE_EXIT, before the tasks do.
void exits_add(struct exits *exits, const struct samples *samples, const struct message *message);
// Writes a sample for each period that was used since the last call. While `exiting` has any, that
// should be about a millisecond ago.
void exits_tend(struct exits *exits, struct samples *samples, uint64_t period_ns);
void exits_name(const struct exits *exits, struct jit_symbols *by_module);
