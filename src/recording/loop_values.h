// What the stream WORK says about a loop: its counts, what was modelled of it, and its times from
// the timing pass.
#pragma once

#include "wire/loop_counts.h"

enum {
	// Modelled bytes to and from each level below L1.
	LOOP_L2_BYTES = LOOP_COUNT_KINDS,
	LOOP_L3_BYTES,
	LOOP_MEMORY_BYTES,
	LOOP_UNMODELLED_BYTES, // that it asks for in instructions that the model never saw
	LOOP_STRIDED_BYTES,    // at least this much was fetched into L1 in equal, large steps
			    // Of the longest chain of dependent operations in each innermost loop,
			    // over all its trips.
	LOOP_CHAIN_OPERATIONS,
	LOOP_CHAIN_CYCLES,
	LOOP_CHAIN_LOADS,	// whose addresses wait for it
	LOOP_INDEPENDENT_FLOPS, // in innermost loops that were searched, and have no such chain
	LOOP_SUM_KINDS,		// all up to here add up

	LOOP_CPU_NS = LOOP_SUM_KINDS,
	LOOP_ELAPSED_NS,
	LOOP_STRIDE,	  // in bytes
	LOOP_IS_MODELLED, // 1 if its traffic is known
	LOOP_VALUE_KINDS
};

extern const char *const loop_value_names[LOOP_VALUE_KINDS];
