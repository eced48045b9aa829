// C++ and Rust symbols, through libiberty or else LLVM. On failure `out` stays as it was.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// GCC calls the type that holds a coroutine's state SYMBOL.Frame. Names have this in its place.
#define COROUTINE_FRAME "{coroutine frame}"

// Without `with_signature`, the return type and parameters are left out.
bool cxx_name(struct buffer *out, const char *symbol, bool with_signature);
// The name as rustc spells it, without hashes. Handles both the legacy and the v0 mangling.
bool rustc_name(struct buffer *out, const char *symbol);
