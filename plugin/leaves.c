#include "leaves.h"

#include "base/cleanup.h"
#include "shim.h"

#define SUFFIX ".sear_plain"

// A longer function takes so long that counters of its own add little.
enum { MOST_INSTRUCTIONS = 64 };

static bool add_up(LLVMValueRef function, struct work *sum)
{
	LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(function);
	if (!LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block)))
		return false;
	AUTO(map_release) struct map stretches = { 0 };
	for_each_instruction (instruction, block) {
		if (is_real_call(instruction) || stretches.count == MOST_INSTRUCTIONS)
			return false;
		*map_slot(&stretches, (uintptr_t)instruction) = 1;
	}
	LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
	*sum = (struct work){ { 1 } };
	for_each_instruction (instruction, block) {
		struct work work = work_of(instruction, layout, &stretches);
		// Inline assembly, which counts as unseen, might leave the function before its end.
		if (!lanes_are_fixed(&work.lanes) || work.per_lane[LOOP_UNSEEN_OPERATIONS])
			return false;
		for (size_t kind = 0; kind < LOOP_COUNT_KINDS; kind++)
			sum->per_lane[kind] += work.per_lane[kind] * work.lanes.count;
	}
	return true;
}

LLVMValueRef leaf_copy(LLVMValueRef function)
{
	struct work work;
	if (!is_bound_here(function) || !LLVMGetFirstUse(function) || !add_up(function, &work))
		return NULL;
	return copy_function(function, SUFFIX);
}

bool is_leaf_copy(LLVMValueRef value)
{
	return LLVMIsAFunction(value) && strstr(name_of(value), SUFFIX);
}

struct work leaf_work(LLVMValueRef copy)
{
	struct work work = { { 1 } };
	add_up(copy, &work);
	return work;
}
