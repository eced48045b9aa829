// Readable names for C++, Rust and Lean symbols. Safe to call from several threads.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Longer symbols and names stay mangled.
enum { DEMANGLE_MAX_SYMBOL = 16 * 1024, DEMANGLE_MAX_NAME = 256 * 1024 };

// In a readable name, this starts the list of other functions that were folded into the same code.
#define SHARED_CODE_MARK " [shares code with "

// Appends the readable name and returns true, or leaves `out` as it was. Lean's symbols look like
// ordinary C names, so they are read only with `allow_lean`.
bool demangle(struct buffer *out, const char *symbol, bool allow_lean);

// Appends `size` bytes of text, with every symbol in them demangled.
void demangle_text(struct buffer *out, const char *text, size_t size);
// How many bytes at the end of the text may be the start of a symbol that goes on.
size_t demangle_unfinished_size(const char *text, size_t size);

// Whether a binary that defines or imports this symbol must hold Lean code.
bool symbol_proves_lean(const char *symbol);

// Appends the name of the source function behind a readable name: no specialization, template
// arguments, parameters, lambda, C++ module or compiler suffix.
void fold_name(struct buffer *out, const char *symbol, const char *name);
