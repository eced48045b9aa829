// Finds the entry points of the allocator that a file brings, by their names.
#pragma once

#include "elf/binary.h"
#include "wire/allocators.h"

struct allocator_entry {
	const char *name; // lasts as long as the binary
	uint64_t address, size;
	union allocator_signature signature;
};

struct allocator {
	ARRAY(struct allocator_entry) entries; // one for each address
	bool is_sanitizer;
	const char *unknown; // a symbol of an allocator whose entry points sear does not know
};

// Finds no entry in a file that leaves allocating to the C library.
void allocator_find(const struct binary *binary, struct allocator *out);
void allocator_release(struct allocator *allocator);

// False if the entry point cannot be patched.
bool allocator_plan_detour(const struct binary *binary, const struct allocator_entry *entry,
			   struct detour *out);
