// What is counted for each loop, by either engine. docs/roofline.md defines the words.
//
// An addition, subtraction, multiplication, division, square root, minimum or maximum is one
// operation for each lane, and a fused multiply-add is two. Moves, conversions, comparisons and
// changes of sign are no flops.
#pragma once

enum loop_count {
	LOOP_ENTRIES,
	LOOP_TRIPS, // runs of the outermost loop's first block, as compiled
	LOOP_BYTES_LOADED,
	LOOP_BYTES_STORED,
	// Each vector count follows its scalar one.
	LOOP_SCALAR_INTEGER,
	LOOP_VECTOR_INTEGER,
	LOOP_SCALAR_SINGLE, // and narrower
	LOOP_VECTOR_SINGLE,
	LOOP_SCALAR_DOUBLE, // and wider
	LOOP_VECTOR_DOUBLE,
	LOOP_VECTOR_BITS, // for each vector flop, the width of its vector
	// Parts of the flops and bytes above.
	LOOP_FUSED_FLOPS,
	LOOP_MASKED_FLOPS,
	LOOP_REDUCED_FLOPS,
	LOOP_MASKED_BYTES,
	LOOP_GATHERED_BYTES,
	// Runs of what the counts above leave out.
	LOOP_UNSEEN_CALLS,
	LOOP_UNSEEN_OPERATIONS,
	// Runs of masked operations that were counted as if all their lanes were on.
	LOOP_UNREAD_MASKS,
	LOOP_COUNT_KINDS,
};

// The translator's sum of the lanes of a scalable vector has four marks above this bit: whether the
// instruction ran with lanes of 1, 2, 4 and 8 bytes.
enum { LANE_WIDTHS_SHIFT = 60 };
