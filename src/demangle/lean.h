// Demangles the C symbols that the Lean compiler generates.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Appends the label of a Lean symbol and returns true, or leaves `out` as it was.
bool lean_name(struct buffer *out, const char *symbol);

// Appends the full name of the definition whose source holds a compiled function's code. That of a
// specialized copy is the original, but that of a `for` loop is the definition that has the loop.
struct lean_part_list;
void lean_definition(struct buffer *out, const struct lean_part_list *function);
// The same for a symbol. False if it is not that of a Lean definition.
bool lean_symbol_definition(struct buffer *out, const char *symbol);

// The frames that sear adds where Lean's runtime copies a value because it is shared.
#define SHARED_ARRAY_COPY "[copy of a shared array]"
#define SHARED_STRING_COPY "[copy of a shared string]"
// Whether this function of the runtime may also copy an array that is not shared, to make room.
bool lean_grows_array(const char *symbol);
