// The executable and the libraries of this process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Caches of sear's answers about an object's code, by address: the number of a function, and a
// union trace_rule.
enum object_table { FUNCTION_NUMBERS, CALLER_RULES, OBJECT_TABLES };

// No two functions or return addresses are closer together than this.
enum { BYTES_PER_ENTRY = 2 };

// One loaded file. These structs are never freed, so a thread may go on reading one after its file
// was unloaded.
struct object {
	uintptr_t start, size;		 // of its code; the size is 0 once it is unloaded
	uint32_t *tables[OBJECT_TABLES]; // by offset, 0 if not known yet; or NULL
	const void *headers;
	void *unwind_index; // its .eh_frame_hdr, or NULL
	uint32_t last_seen;
};

// How many objects have been unloaded.
extern uint32_t objects_unloaded __attribute__((visibility("hidden")));

// Reports and patches all objects, now and whenever the loader changes them. With `redirects`,
// their symbols are also redirected; see redirect.h.
void objects_start(bool redirects);
// Looks for loaded and unloaded objects, if the loader cannot be watched.
void objects_catch_up(void);
// Both return the object whose code holds the address, or NULL. objects_find_anew() calls
// objects_catch_up() before it gives up.
struct object *objects_find(uintptr_t address);
struct object *objects_find_anew(uintptr_t address);
// The entry for an address of the object, or NULL if there is no room for the table.
uint32_t *object_entry(struct object *object, enum object_table table, uintptr_t address);

// Returns the entry's value. Returns 0 if that is not known yet, or if `object` is NULL or does not
// hold the address.
static inline uint32_t object_known_entry(const struct object *object, enum object_table table,
					  uintptr_t address)
{
	if (!object || address - object->start >= object->size || !object->tables[table])
		return 0;
	return object->tables[table][(address - object->start) / BYTES_PER_ENTRY];
}
