// The files that code is mapped from, and where their functions start and end. That tells a tail
// call from any other jump; names are sear's business. The translator's lock guards all of it.
#pragma once

#include "translator/base/vm_areas.h"
#include "translator/engine/thread.h"

// NULL if the file is no 64-bit ELF file. `mapped` is the part of it that is being mapped.
struct module *module_of_file(int fd, const struct vm_area *mapped);
// For an ELF file that the kernel has mapped as a whole. NULL if there is no room for it.
struct module *module_in_memory(const void *file, uint64_t size, const char *name);
// Loaders that want huge pages copy a file's code to new memory at the same address. This gives
// an area without a module the one that was there before, if it has the same code at `address`.
void module_adopt_copy(struct vm_area *area, uint64_t address);

// A function, or the gap between two.
struct code_range {
	uint64_t start, end;
	bool is_function, is_stubs;
};

struct code_range code_range_at(const struct vm_area *area, uint64_t address);
bool module_is_go(const struct module *module); // it may be NULL
code_place code_place_of(const struct vm_area *area, uint64_t address);
