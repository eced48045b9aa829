// What one run of an instruction computes and moves, and where it can lead.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/loop_counts.h"

enum flow { FLOW_NEXT, FLOW_CALL, FLOW_BRANCH, FLOW_JUMP, FLOW_INDIRECT_JUMP, FLOW_END };

// Sets of vector registers, a bit for each.
struct vector_use {
	uint32_t read, written;
	// Subsets of `read` for a masked instruction: the registers that it reads whatever the
	// mask, only in the lanes that are on, and only in those that are off. Except with
	// `read_whole`, a lane goes only into the same lane of the result.
	uint32_t read_whole, read_if_on, read_if_off;
	uint8_t lanes;		  // 0 unless it works lane by lane
	uint8_t mask_lanes, mask; // if its mask is read at run time
	bool halves_all;
};

struct instruction_work {
	uint64_t target; // of a branch or a jump
	uint16_t loaded, stored, operations, vector_bits;
	struct vector_use vectors;
	// Not 0 if only the lanes that are on count.
	uint8_t operation_lanes, memory_lanes;
	uint8_t size, flow;
	uint8_t counted_as; // the `enum loop_count` of its operations
	bool is_fused, is_reduced, is_gathered, has_unread_mask;
	bool repeats;	   // it has a `rep` prefix; `loaded` and `stored` are for one iteration
	bool touches_data; // other than the stack and constants
	bool is_system_call, is_unseen, reads_clock;
	// Of SVE and RVV: the translator has counted its lanes. All the numbers above then take a
	// single lane for a vector.
	bool is_scalable;
	// Of RVV, whose instructions do not say how wide a lane is: see
	// instruction_work_set_widths().
	enum { OWN_WIDTH, SET_WIDTH, TWICE_SET_WIDTH } width : 8;
};

static inline uint32_t instruction_flops(const struct instruction_work *work)
{
	return work->counted_as >= LOOP_SCALAR_SINGLE ? work->operations : 0;
}

// `widths` has a bit for each width of lanes that a scalable instruction ran with, as in
// wire/loop_counts.h.
void instruction_work_set_widths(struct instruction_work *work, uint8_t widths);

// `iterations` are those of a `rep`, or the lanes that were off. `lanes` are all those of a
// scalable instruction.
void instruction_work_add(const struct instruction_work *work, uint64_t runs, uint64_t lanes,
			  uint64_t iterations, uint64_t counts[LOOP_COUNT_KINDS]);
