// The executable and the libraries of this process.
#pragma once

#include <stdint.h>

enum { OBJECT_BYTES_PER_FUNCTION = 4 };

// Its memory is never given back, so a thread may go on reading one that was unloaded.
struct object {
	uintptr_t start, size; // of its code; the size is 0 once it is unloaded
	uint32_t *functions;   // their numbers by offset, 0 if not known yet; or NULL
	const void *headers;
	uint32_t last_seen;
};

// Reports what was loaded and unloaded since the last call, and patches the new objects.
void objects_update(void);
// The object whose code holds the address, or NULL.
struct object *objects_find(uintptr_t address);
// Its `functions`, or NULL if there is no room for them.
uint32_t *object_functions(struct object *object);
// Changes whenever an object is unloaded.
extern uint32_t objects_generation;
