#pragma once

#include "flow.h"

// Makes `function` count its work. Callers know it as `original`, which may be the same. The
// runtime must be in the module. It refers to `marks`, so that the optimiser keeps them.
void add_counters(LLVMValueRef function, LLVMValueRef original, const struct flow *flow,
		  LLVMValueRef marks);
