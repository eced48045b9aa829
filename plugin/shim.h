// Between the plugin's C and its C++.
#pragma once

#include <llvm-c/Types.h>

// Ends the compiler, with a message, if it has another LLVM than the plugin was built for.
void require_own_llvm(void);
void instrument_module(LLVMModuleRef module);
LLVMValueRef copy_function(LLVMValueRef function);
