#include "collect/count/idle_lanes.h"

void idle_lanes_write(struct run *run, struct wire_thread *thread, uint32_t thread_row)
{
	uint32_t count = run->options->counts_idle_lanes ? run->header->masked_count : 0;
	const uint64_t *lanes = (const uint64_t *)((char *)thread + WIRE_IDLE_LANES_OFFSET);
	pthread_mutex_lock(&run->lock);
	if (count > WIRE_MAX_MASKED)
		describe_gap(
			run->rec,
			"it ran too many masked instructions, so later ones count with all their lanes");
	for (uint32_t i = 0; i < MIN(count, WIRE_MAX_MASKED); i++) {
		if (!lanes[i])
			continue;
		struct wire_masked masked = run->header->masked[i];
		code_place place = (code_place)(masked.module % WIRE_MAX_MODULES)
					   << PLACE_OFFSET_BITS |
				   place_offset(masked.offset);
		uint32_t stack = stack_builder_child(&run->stacks, STACK_CUT_NO_CALLERS,
						     run_location(run, place));
		writer_add_event(run->writer, STREAM_INSTRUCTIONS,
				 (uint64_t[]){ thread_row, stack, 0, 0, lanes[i] });
	}
	pthread_mutex_unlock(&run->lock);
}
