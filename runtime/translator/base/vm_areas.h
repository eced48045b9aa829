// The map of the address space, kept from the program's own calls. The translator's lock guards it.
#pragma once

#include "translator/base/system.h"

struct vm_area {
	uint64_t start, end;
	uint64_t file_bias; // added to an address, it gives the offset in the module's file
	struct module *module;
	uint8_t protection;
	bool is_shared;
	bool is_reserved; // the translator's
	bool has_blocks;
};

// Results last until the next change.
struct vm_area *vm_area_at(uint64_t address);
// The first area that ends after the address, or NULL. vm_area_next() goes on from there.
struct vm_area *vm_area_from(uint64_t address);
struct vm_area *vm_area_next(struct vm_area *area);
// The stack's area includes the room that it may grow into. This is where it starts today.
uint64_t vm_area_mapped_start(const struct vm_area *area);
// As RLIMIT_DATA means it: private, writable, and not the stack.
bool vm_area_is_data(const struct vm_area *area);

void vm_areas_add(struct vm_area area);
void vm_areas_remove(uint64_t start, uint64_t end);
void vm_areas_protect(uint64_t start, uint64_t end, uint8_t protection);

bool vm_areas_are_free(uint64_t start, uint64_t end);
bool vm_areas_touch_reserved(uint64_t start, uint64_t end);
// The highest free place for this size, in the low area if that is wanted and has room.
uint64_t vm_areas_find_room(uint64_t size, bool wants_low);

// These take the lock themselves. The translator touches the program's memory only where they
// allow it, so that a bad pointer gives EFAULT and not a crash.
bool program_may_access(uint64_t address, size_t size, int protection);
bool program_read(void *out, uint64_t address, size_t size);
bool program_write(uint64_t address, const void *bytes, size_t size);
// The text at this address, or NULL if it is not all readable.
const char *program_text(uint64_t address);
// How many bytes from this address on have the protection, up to `wanted`. It needs the lock.
size_t vm_areas_accessible_size(uint64_t address, size_t wanted, int protection);
