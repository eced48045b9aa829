// Reads the symbol tables of loaded objects. dlsym() cannot do this job: it changes what dlerror()
// returns, and calls the allocator that it is asked to find.
#pragma once

#include <link.h>

// The object's dynamic entry with this tag, as a number or as an address; 0 if it has none.
uint64_t dynamic_number(const struct link_map *object, int64_t tag);
void *dynamic_address(const struct link_map *object, int64_t tag);

// The object's definition of this name, in its default version, or NULL.
Elf64_Sym *symbol_find(const struct link_map *object, const char *name);
// What a reference to that definition is bound to, or NULL.
void *symbol_address(const struct link_map *object, const char *name);
// The first object from this one on, in the order of loading, that defines the name; or NULL.
const struct link_map *symbol_holder(const struct link_map *first, const char *name);
