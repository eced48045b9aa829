// Makes room for a jump at the start of a function.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/allocators.h"

// Fills in the code of a detour. `code` holds `available` bytes, the first `size` of which are the
// function. False if its start cannot be moved, and always on a host that is not x86-64.
bool x86_64_displace(const uint8_t *code, size_t size, size_t available, struct detour *out);
