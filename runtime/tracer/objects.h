// The executable and the libraries of this process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What sear has said about an object's code: a function's number, and a union trace_rule.
enum object_table { FUNCTION_NUMBERS, CALLER_RULES, OBJECT_TABLES };

// No two functions or return addresses are closer.
enum { BYTES_PER_ENTRY = 2 };

// Its memory is never given back, so a thread may go on reading one that was unloaded.
struct object {
	uintptr_t start, size;		 // of its code; the size is 0 once it is unloaded
	uint32_t *tables[OBJECT_TABLES]; // by offset, 0 if not known yet; or NULL
	const void *headers;
	void *unwind_index; // its .eh_frame_hdr, or NULL
	uint32_t last_seen;
};

// Reports and patches all objects, now and whenever the loader changes them. `redirects` is for
// redirect.h.
void objects_start(bool redirects);
// Looks for changes if the loader cannot be watched.
void objects_catch_up(void);
// The object whose code holds the address, or NULL. The second catches up before it gives NULL.
struct object *objects_find(uintptr_t address);
struct object *objects_find_anew(uintptr_t address);
// The entry for an address of the object, or NULL if there is no room for the table.
uint32_t *object_entry(struct object *object, enum object_table table, uintptr_t address);

// The entry's value, or 0 if it is not known or the object is another one, or NULL.
static inline uint32_t object_known_entry(const struct object *object, enum object_table table,
					  uintptr_t address)
{
	if (!object || address - object->start >= object->size || !object->tables[table])
		return 0;
	return object->tables[table][(address - object->start) / BYTES_PER_ENTRY];
}
