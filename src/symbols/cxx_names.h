// Puts the name of a C++ function together from its DWARF entry, spelled as a demangler would.
// GCC gives no mangled name to what other units cannot call: static functions, lambdas, all that is
// in an unnamed namespace, and each template that is instantiated with one of those.
#pragma once

#include "symbols/dwarf_reader.h"

// Start with all zero but `reader`, and release it before the reader leaves its unit.
struct cxx_namer {
	struct dwarf_reader *reader;
	struct intern_table names;
	struct map name_of; // by the address of an entry
	int depth;
};

void cxx_namer_release(struct cxx_namer *namer);

// The name with its scopes and parameters, but no return type. It lasts as long as the namer.
// Returns NULL if there is no more to say than the entry's own name, as for `extern "C"`.
const char *cxx_function_name(struct cxx_namer *namer, const struct declaration *function);
