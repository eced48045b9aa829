// Reads Lean's objects from another process, as `lean.h` lays them out. Any address may be wrong,
// and any object may have been freed, so every read checks the shape of what it finds.
#pragma once

#include <sys/types.h>

#include "demangle/lean_parts.h"

enum { LEAN_TAG_ARRAY = 246, LEAN_TAG_STRING = 249, LEAN_MAX_FIELDS = 32 };

struct lean_header {
	int32_t references; // 0 if it is never freed, as in an imported module
	uint16_t size;
	uint8_t field_count, tag;
};

// The start of an object. For an array or a string, the first field is its size.
struct lean_object {
	struct lean_header header;
	uint64_t fields[LEAN_MAX_FIELDS];
};

// A word with the lowest bit set is a number, or a constructor without fields.
static inline bool lean_is_number(uint64_t word)
{
	return word & 1;
}

static inline bool lean_is_pointer(uint64_t word)
{
	return word % sizeof(uint64_t) == 0 && word >> 16 && !(word >> 48);
}

static inline bool lean_is(struct lean_header header, unsigned tag, unsigned field_count)
{
	return header.tag == tag && header.field_count == field_count;
}

// Reads the header and this many words after it. Those past the end of the memory read as 0.
bool lean_read(pid_t pid, uint64_t address, size_t words, struct lean_object *out);
// Appends the text of a string of at most `limit` bytes.
bool lean_read_string(pid_t pid, uint64_t address, size_t limit, struct buffer *out);
// The hash that a `Name` stores of itself, or 0 if there is no name at the address.
uint64_t lean_read_name_hash(pid_t pid, uint64_t address);
// `out` must be zeroed or hold an earlier result.
bool lean_read_name(pid_t pid, uint64_t address, struct lean_parts *out);
