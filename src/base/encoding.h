// Converts text files in UTF-16 or UTF-32, as Windows often saves them, to UTF-8.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

// Whether the bytes start with the byte order mark of UTF-16 or UTF-32.
bool is_wide_text(const struct buffer *bytes);
// Turns such text into UTF-8, and leaves any other as it is. `path` is only for messages.
struct error *narrow_text(struct buffer *bytes, const char *path);
