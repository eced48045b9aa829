#include "collect/loops/instruction_work.h"

#include "base/memory.h"

static uint64_t in_lanes_that_are_on(uint64_t each_run, uint64_t runs, uint8_t lanes, uint64_t off)
{
	return each_run * runs - (lanes ? each_run / lanes * MIN(off, runs * lanes) : 0);
}

void instruction_work_set_widths(struct instruction_work *work, uint8_t widths)
{
	enum { DOUBLE_WIDTH = 3 };
	// Its lanes were not counted.
	work->is_unseen |= work->is_scalable && !widths;
	if (work->width == OWN_WIDTH || !widths)
		return;
	// Where one instruction ran with several widths, the widest stands for all.
	int width = 31 - __builtin_clz(widths);
	work->has_unread_mask = widths & (widths - 1);
	work->loaded <<= width;
	work->stored <<= width;
	if (instruction_flops(work) && width + (work->width == TWICE_SET_WIDTH) >= DOUBLE_WIDTH)
		work->counted_as = LOOP_VECTOR_DOUBLE;
}

void instruction_work_add(const struct instruction_work *work, uint64_t runs, uint64_t lanes,
			  uint64_t iterations, uint64_t counts[LOOP_COUNT_KINDS])
{
	uint64_t vectors = work->is_scalable ? lanes : runs;
	uint64_t accesses = work->repeats ? iterations : vectors;
	uint64_t loaded =
		in_lanes_that_are_on(work->loaded, accesses, work->memory_lanes, iterations);
	uint64_t stored =
		in_lanes_that_are_on(work->stored, accesses, work->memory_lanes, iterations);
	uint64_t operations =
		in_lanes_that_are_on(work->operations, vectors, work->operation_lanes, iterations);
	uint64_t bytes = loaded + stored, flops = instruction_flops(work) ? operations : 0;
	// Most of SVE's instructions have a predicate, even where all its lanes are always on.
	bool may_be_masked = !work->is_scalable || iterations;
	bool masks_flops = may_be_masked && (work->operation_lanes || work->has_unread_mask);
	bool masks_bytes = may_be_masked && (work->memory_lanes || work->has_unread_mask) &&
			   !work->is_gathered;
	counts[LOOP_BYTES_LOADED] += loaded;
	counts[LOOP_BYTES_STORED] += stored;
	counts[work->counted_as] += operations;
	counts[LOOP_VECTOR_BITS] += flops * work->vector_bits;
	counts[LOOP_FUSED_FLOPS] += work->is_fused ? flops : 0;
	counts[LOOP_REDUCED_FLOPS] += work->is_reduced ? flops : 0;
	counts[LOOP_MASKED_FLOPS] += masks_flops ? flops : 0;
	counts[LOOP_MASKED_BYTES] += masks_bytes ? bytes : 0;
	counts[LOOP_GATHERED_BYTES] += work->is_gathered ? bytes : 0;
	counts[LOOP_UNREAD_MASKS] += work->has_unread_mask && (flops || bytes) ? runs : 0;
	counts[LOOP_UNSEEN_CALLS] += work->is_system_call ? runs : 0;
	counts[LOOP_UNSEEN_OPERATIONS] += work->is_unseen ? runs : 0;
}
