// What one instruction adds to the counts of a loop.
#pragma once

#include <llvm-c/Target.h>

#include "base/map.h"
#include "ir.h"
#include "wire/loop_counts.h"

// The vector lanes that do work. Without a mask or a length, all lanes do.
struct lanes {
	unsigned count; // to be multiplied by vscale, if scalable
	bool is_scalable, is_inverted;
	LLVMValueRef mask;
	// Only this many of the first lanes work; for memcpy or memset, the bytes.
	LLVMValueRef length;
};

static inline bool lanes_are_fixed(const struct lanes *lanes)
{
	return !lanes->is_scalable && !lanes->mask && !lanes->length;
}

struct work {
	struct lanes lanes;
	uint32_t per_lane[LOOP_COUNT_KINDS];
};

// Whether the instruction calls a function of the program or a library, and not an intrinsic.
bool is_real_call(LLVMValueRef instruction);

// `stretches` gives the same number to the instructions between two real calls of a block. The
// mask and the length are known by the end of the instruction's stretch.
struct work work_of(LLVMValueRef instruction, LLVMTargetDataRef layout,
		    const struct map *stretches);
