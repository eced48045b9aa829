// The interface between the plugin's C code and its C++ code.
#pragma once

#include <llvm-c/Types.h>
#include <stdbool.h>

// Ends the compiler, with a message, if it has another LLVM than the plugin was built for.
void require_own_llvm(void);
void instrument_module(LLVMModuleRef module);
// The copy is internal, and has this suffix to its name.
LLVMValueRef copy_function(LLVMValueRef function, const char *suffix);
// Whether no linker or loader can choose another definition.
bool is_bound_here(LLVMValueRef function);
