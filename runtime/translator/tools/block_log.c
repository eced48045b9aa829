// Writes an event for each block that runs, in place of counting it. sear needs their order to
// count a region alone, or to keep contexts for each instruction.
#include "translator/tools/counting.h"

static bool start(void)
{
	if (shared->logs_every_block)
		counting_start();
	return shared->logs_every_block;
}

static void log_block(const struct probe *at)
{
	if (!is_counted_by_event(at->block))
		arch_emit_block_event(at,
				      wire_site(WIRE_BLOCK, at->block, blocks[at->block].length));
}

const struct tool block_log_tool = {
	.start = start,
	.block = log_block,
	.repeat = counting_repeat,
	.emulation = counting_emulation,
	.interruption = counting_interruption,
	.partial_block = counting_partial_block,
	.segment_end = counting_segment_end,
	.count_instructions = counting_instructions,
};
