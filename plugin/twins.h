// The jump from a function to its twin, which it takes in the counting pass.
#pragma once

#include "ir.h"

bool can_have_twin(LLVMValueRef function);
// The runtime must already be linked into the module.
void add_jump_to_twin(LLVMValueRef function, LLVMValueRef twin);
