// Adds the code that counts the work of a function's loops.
#pragma once

#include "flow.h"

// Makes `function` count its work. Callers know it as `original`, which may be the same function.
// The runtime must already be linked into the module. The added code refers to `marks`, so that the
// optimiser keeps them.
void add_counters(LLVMValueRef function, LLVMValueRef original, const struct flow *flow,
		  LLVMValueRef marks);
