// A small function that does the same in each call needs no counters: its caller adds that work to
// its own, and calls a plain copy.
#pragma once

#include "work.h"

// Returns the plain copy, or NULL if the function is no such leaf. Call this before the function is
// instrumented.
LLVMValueRef leaf_copy(LLVMValueRef function);
bool is_leaf_copy(LLVMValueRef value);
// The work of one call.
struct work leaf_work(LLVMValueRef copy);
