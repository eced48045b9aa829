// The map of the address space, kept from the program's own calls. The translator's lock guards it.
#pragma once

#include "translator/system.h"

struct region {
	uint64_t start, end;
	uint64_t file_bias; // added to an address, it gives the offset in the module's file
	struct module *module;
	uint8_t protection;
	bool is_shared;
	bool is_reserved; // the translator's
	bool has_blocks;
};

// Results last until the next change.
struct region *region_at(uint64_t address);
// The first region that ends after the address, or NULL. region_next() goes on from there.
struct region *region_from(uint64_t address);
struct region *region_next(struct region *region);

void regions_add(struct region region);
void regions_remove(uint64_t start, uint64_t end);
void regions_protect(uint64_t start, uint64_t end, uint8_t protection);

bool regions_are_free(uint64_t start, uint64_t end);
bool regions_touch_reserved(uint64_t start, uint64_t end);
// The highest free place for this size, in the low area if that is wanted and has room.
uint64_t regions_find_room(uint64_t size, bool wants_low);

// These take the lock themselves. The translator touches the program's memory only where they
// allow it, so that a bad pointer gives EFAULT and not a crash.
bool program_may_access(uint64_t address, size_t size, int protection);
bool program_read(void *out, uint64_t address, size_t size);
bool program_write(uint64_t address, const void *bytes, size_t size);
// The text at this address, or NULL if it is not all readable.
const char *program_text(uint64_t address);
// How many bytes from this address on have the protection, up to `wanted`. It needs the lock.
size_t regions_accessible_size(uint64_t address, size_t wanted, int protection);
