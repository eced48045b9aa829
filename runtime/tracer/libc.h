// The runtime's access to the GNU C library.
//
// The runtime is not linked with it, and asks for no version of any symbol, so that every loader
// can load it. It takes what it needs straight from the library's symbol table, since a sanitizer
// or the program may have functions of the same names that are not ready to be called yet.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

// The program, which heads the list of loaded objects. NULL under any other loader than glibc's:
// then the runtime only passes calls on, and nothing else here may be used.
const struct link_map *libc_first_object(void);
// The runtime's own entry in the list of loaded objects.
const struct link_map *libc_own_object(void);
bool is_libc(const struct link_map *object);

// The address of one of the library's or its loader's symbols, or NULL.
void *libc_find(const char *name);
uint64_t libc_auxiliary_value(uint64_t type);

// Like libc_find(), but the result has the symbol's type and is looked up only once.
#define LIBC(name)                                 \
	({                                         \
		static void *found_;               \
		if (!found_)                       \
			found_ = libc_find(#name); \
		(__typeof__(name) *)found_;        \
	})
