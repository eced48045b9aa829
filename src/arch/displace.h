// Makes room for a jump at the start of a function.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/allocators.h"

struct function_code {
	const uint8_t *start;
	size_t size;
	size_t before,
		available; // the bytes of its segment that lie before `start`, and from it on
};

// Fills in the code of a detour. False if the function's start cannot be moved, and always on a
// host that is not x86-64.
bool x86_64_displace(struct function_code function, struct detour *out);
