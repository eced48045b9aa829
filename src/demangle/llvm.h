// LLVM's demangler, for the C++ symbols that libiberty does not know: since version 18, Clang puts
// concepts, requires clauses and the types of template parameters into them.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Works like cxx_name(), and spells names as it does. Fails if no such LLVM is installed.
bool llvm_cxx_name(struct buffer *out, const char *symbol, bool with_signature);
