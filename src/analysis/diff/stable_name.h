// Names without the hashes and numbers that change when a program is built again.
#pragma once

#include "base/buffer.h"

// Both replace the contents of `out`, and return them.
const char *stable_function_name(const char *name, struct buffer *out);
const char *stable_module_name(const char *name, struct buffer *out);
