// Tells the samples of `record --off-cpu` that stand for no CPU time.
#pragma once

#include "recording/recording.h"

// The frame for time in the kernel is in the same module as those for waits, but that time was
// spent on a CPU.
static inline bool frame_is_wait(const struct recording *rec, uint32_t frame)
{
	const struct function *function = &rec->functions.items[rec->frames.items[frame].function];
	return recording_module_is(rec, function->module, OFF_CPU_MODULE) &&
	       function->address != WAIT_IN_KERNEL;
}
