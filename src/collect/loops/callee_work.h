// Attributes the work of called functions to the loops that call them.
#pragma once

#include "collect/loops/executed_code.h"

// Flops and bytes that are only an estimate: a caller's share of a function whose calls did not all
// do the same work.
struct estimated_work {
	double flops, bytes;
};

// Adds the loop-free code of functions to the loops that call them, directly or not. `estimated`
// has an entry for each loop.
void callee_work_add(const struct executed_code *code, struct counted_loops *counted,
		     struct estimated_work *estimated);

static inline uint64_t flops_among(const uint64_t counts[LOOP_SUM_KINDS])
{
	return counts[LOOP_SCALAR_SINGLE] + counts[LOOP_VECTOR_SINGLE] +
	       counts[LOOP_SCALAR_DOUBLE] + counts[LOOP_VECTOR_DOUBLE];
}

static inline uint64_t bytes_among(const uint64_t counts[LOOP_SUM_KINDS])
{
	return counts[LOOP_BYTES_LOADED] + counts[LOOP_BYTES_STORED];
}
