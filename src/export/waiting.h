// Tells the samples of `record --off-cpu` that stand for no CPU time.
#pragma once

#include "base/text.h"
#include "recording/recording.h"

// Time in the kernel ends in the same module as the waits, but was spent on a CPU.
static inline bool frame_is_wait(const struct recording *rec, uint32_t frame)
{
	const struct function *function = &rec->functions.items[rec->frames.items[frame].function];
	return text_equal(recording_module_name(rec, function->module), OFF_CPU_MODULE) &&
	       !text_equal(recording_text(rec, function->symbol), "[in the kernel]");
}
