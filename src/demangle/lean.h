// Demangles the C symbols that the Lean compiler generates.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Appends the label of a Lean symbol and returns true, or leaves `out` as it was.
bool lean_name(struct buffer *out, const char *symbol);
