// Finds the entry points of the allocator that a file brings, by their names.
#pragma once

#include "elf/binary.h"
#include "wire/allocators.h"

struct allocator_entry {
	const char *name; // lasts as long as the binary
	uint64_t address, size;
	union allocator_signature signature;
	bool has_neighbour; // another symbol starts in the bytes that a patch would replace
};

struct allocator {
	ARRAY(struct allocator_entry) entries; // one for each address
	bool is_sanitizer;
	const char *unknown; // a symbol of an allocator whose entry points sear does not know
};

// The runtime wraps the C library's functions, so only `for_translator` finds those too.
void allocator_find(const struct binary *binary, bool for_translator, struct allocator *out);
// A note on what sear does not see of it, which the caller owns; or NULL. `missed` names an entry
// point that is not followed, or is NULL.
char *allocator_explain(const struct allocator *allocator, const char *path, const char *missed);
void allocator_release(struct allocator *allocator);

// False if the entry point cannot be patched.
bool allocator_plan_detour(const struct binary *binary, const struct allocator_entry *entry,
			   struct detour *out);
