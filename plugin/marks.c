#include "marks.h"

#include <llvm-c/Comdat.h>

#include "flow.h"
#include "wire/loops.h"
#include "work.h"

// Returns the key of the block's loop, or 0. A block outside all loops gets a key too if it holds
// peeled iterations of a loop and makes no call of its own.
static uint64_t key_of_block(const struct flow *flow, const struct block *block)
{
	uint32_t found = block->loop;
	for_each_instruction (instruction, block->handle) {
		uint32_t loop = flow_loop_of(flow, block, instruction);
		if (!loop && is_real_call(instruction))
			return 0;
		found = found ?: loop;
	}
	return flow->loops.items[found].key;
}

LLVMValueRef mark_blocks(LLVMValueRef function)
{
	AUTO(flow_release) struct flow flow = { 0 };
	flow_find(function, &flow);
	if (flow.loops.count == 1)
		return NULL;
	LLVMContextRef context = context_of(function);
	AUTO_ARRAY ARRAY(LLVMValueRef) marks = { 0 };
	// The entry block is in no loop, and its address cannot be taken.
	for (size_t id = 2; id < flow.blocks.count; id++) {
		const struct block *block = &flow.blocks.items[id];
		if (!block->component)
			continue;
		array_push(&marks, LLVMBlockAddress(function, block->handle));
		array_push(&marks, LLVMConstInt(LLVMInt64TypeInContext(context),
						key_of_block(&flow, block), false));
	}
	LLVMValueRef list = LLVMConstStructInContext(context, marks.items, marks.count, false);
	LLVMValueRef global = add_private_global(LLVMGetGlobalParent(function), list, "sear.marks");
	LLVMSetSection(global, LOOPS_MARKS_SECTION);
	// Have the linker keep or drop the table together with its function.
	LLVMSetComdat(global, LLVMGetComdat(function));
	LLVMMetadataRef owner = LLVMValueAsMetadata(function);
	LLVMGlobalSetMetadata(global, metadata_kind(function, "associated"),
			      LLVMMDNodeInContext2(context, &owner, 1));
	return global;
}
