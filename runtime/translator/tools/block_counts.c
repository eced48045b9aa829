// Counts how often each block runs, and the iterations of repeated instructions.
#include "translator/tools/counting.h"

static uint32_t count_offset(uint32_t index)
{
	return IN_SLOT(block_counts) + index * sizeof(uint64_t);
}

// A block that ends in a call is counted by its edges, where the flags cost nothing more.
static bool has_probe(uint32_t block)
{
	return !block_ends_in_call(block) && !is_counted_late(block);
}

static void count_block(const struct probe *at)
{
	if (!has_probe(at->block))
		return;
	uint8_t *skip = emit_if_counting(at);
	arch_emit_add(at, &(struct addition){ count_offset(at->block), at->runs }, 1);
	emit_end_if_counting(at, skip);
}

static void count_iterations(const struct probe *at)
{
	uint8_t *skip = emit_if_counting(at);
	arch_emit_add_iterations(at, count_offset(block_iterations_at(at->block)));
	emit_end_if_counting(at, skip);
}

static void add(struct thread *thread, uint32_t index, int64_t times)
{
	if (is_counting(thread))
		slot_of(thread)->block_counts[index] += times;
}

static void count_call(struct thread *thread, uint32_t block)
{
	add(thread, block, 1);
}

static void count_marker(struct thread *thread, uint32_t block)
{
	if (is_counted_late(block))
		add(thread, block, 1);
}

// Takes back the count of the block that was cut short, but keeps the earlier rounds of its loop.
static void take_back(struct thread *thread, const struct interruption *stop)
{
	if (has_probe(stop->block))
		add(thread, stop->block,
		    stop->passed_probe ? -1 : blocks[stop->block].earlier_rounds);
}

static void count_part(struct thread *thread, const struct interruption *stop)
{
	if (stop->completed)
		add(thread, completed_part(stop), 1);
	if (stopped_in_repeat(stop)) {
		translator_lock();
		uint32_t index = block_iterations_at(stop->block);
		translator_unlock();
		slot_of(thread)->has_cut_repeat = true;
		add(thread, index, arch_completed_iterations(thread));
	}
}

const struct tool block_counts_tool = {
	.start = run_counts,
	.block = count_block,
	.batches_blocks = true,
	.repeat = count_iterations,
	.dispatched_call = count_call,
	.emulation = count_marker,
	.interruption = take_back,
	.partial_block = count_part,
};
