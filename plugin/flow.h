// The outermost loops of a function. Each is a cyclic strongly connected component of its control
// flow, or several that come from one line of source, as a vector loop and its remainder do.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ir.h"

struct block {
	LLVMBasicBlockRef handle;
	ARRAY(uint32_t) predecessors; // one for each edge
	uint32_t component;
	uint32_t loop; // or 0
	bool is_header;
};

struct loop {
	uint64_t key;
	char *symbol, *file;
	uint32_t line;
};

// Row 0 of both arrays means "none".
struct flow {
	ARRAY(struct block) blocks;
	ARRAY(struct loop) loops;
	struct map block_ids, loops_by_origin;
};

static inline LLVMValueRef terminator_of(const struct flow *flow, uint32_t id)
{
	return LLVMGetBasicBlockTerminator(flow->blocks.items[id].handle);
}

void flow_find(LLVMValueRef function, struct flow *flow);
void flow_release(struct flow *flow);

// Returns the instruction's loop, or 0. Iterations that the optimiser laid out before or after a
// loop belong to that loop.
uint32_t flow_loop_of(const struct flow *flow, const struct block *block, LLVMValueRef instruction);
