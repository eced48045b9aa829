// The functions of a Lean toolchain whose symbols were stripped, named from the static libraries
// that lie beside its shared ones.
#pragma once

#include "elf/binary.h"

// `symbol` lasts only for the call.
typedef void toolchain_name_visitor(void *context, uint64_t start, uint64_t size,
				    const char *symbol);

// Visits nothing unless the binary is a stripped library of Lean. The first call for a build reads
// all its static libraries; later ones read the user's cache.
void toolchain_names_visit(struct binary *binary, toolchain_name_visitor *visit, void *context);
// Visits at least the names of Lean's C++, which without a cache takes a fraction of the time.
void toolchain_runtime_names_visit(struct binary *binary, toolchain_name_visitor *visit,
				   void *context);
