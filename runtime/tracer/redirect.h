// Makes references that bypass preloaded libraries reach the runtime's wrappers too.
//
// A library that is opened with RTLD_DEEPBIND looks at its own dependencies first, and one in a
// namespace of dlmopen() sees nothing else. Both find the C library's malloc() and hooks. So the
// runtime changes the addresses in the symbol table that defines them. That also holds for what is
// bound lazily, or sought with dlsym(), and needs no wrapper around dlopen().
#pragma once

#include <link.h>
#include <stddef.h>

enum { MAX_NAMESPACES = 16 }; // as in glibc

// Call it once for each object that is loaded with the program, and for each C library of another
// namespace. Namespaces count from 0, the program's.
void redirect_symbols(const struct link_map *object, const struct dl_phdr_info *info,
		      size_t namespace_index);
