// Recovers the names of a stripped binary from the static libraries that it was linked from.
#pragma once

#include "base/buffer.h"
#include "elf/binary.h"

// Appends an entry for each function that has an unwind entry but no symbol, and whose name is
// certain: its address and size as varints, and then its name with a NUL. Returns false if it
// had to do without an archive, as for lack of memory.
bool archives_match(struct binary *binary, const struct string_list *archives, struct buffer *out);
