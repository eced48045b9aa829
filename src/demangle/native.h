// C++ and Rust symbols, through libiberty. On failure `out` stays as it was.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Without `with_signature`, the return type and parameters are left out.
bool cxx_name(struct buffer *out, const char *symbol, bool with_signature);
// Handles both the legacy and the v0 mangling, and leaves out the hashes.
bool rust_name(struct buffer *out, const char *symbol);
