#include "collect/count/idle_lanes.h"

#include "wire/counts.h"

void idle_lanes_write(struct run *run, struct wire_thread *thread, uint32_t thread_row)
{
	uint32_t count = run->options->counts_idle_lanes ? run->header->masked_count : 0;
	const struct wire_lanes *lanes = wire_slot_of(thread)->lanes;
	if (count > WIRE_MAX_MASKED)
		describe_gap(
			run->rec,
			"it ran too many masked instructions, so the lanes of later ones are not known");
	for (uint32_t i = 0; i < MIN(count, WIRE_MAX_MASKED); i++) {
		if (!lanes[i].idle && !lanes[i].all)
			continue;
		uint32_t stack = stack_builder_child(&run->stacks, STACK_CUT_NO_CALLERS,
						     run_location(run, run->header->masked[i]));
		const uint64_t sums[] = { lanes[i].idle, lanes[i].all };
		for (size_t j = 0; j < COUNT_OF(sums); j++)
			if (sums[j])
				writer_add_event(run->writer, STREAM_INSTRUCTIONS,
						 (uint64_t[COUNT_COLUMNS]){ thread_row, stack, 0, 0,
									    sums[j] });
	}
}
