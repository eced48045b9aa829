// Lean's hierarchical names: from their encoding in C symbols, and to the text that Lean prints.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct lean_part {
	const char *text; // UTF-8 or decimal digits, and may hold a NUL
	size_t size;
	bool is_number;
};

struct lean_part_list {
	struct lean_part *items;
	size_t count, capacity;
};

struct lean_parts {
	struct lean_part_list list;
	struct buffer storage;
};

// Any text decodes to something. `out` must be zeroed or hold an earlier result.
void lean_decode(const char *encoded, size_t size, struct lean_parts *out);
void lean_parts_release(struct lean_parts *parts);
void lean_encode(struct buffer *out, const struct lean_part_list *parts);
// Whether Lean would encode `parts` as exactly this text.
bool lean_encodes_as(const struct lean_part_list *parts, const char *encoded, size_t size);
// Joins parts with dots, in «» where Lean would put them.
void lean_print(struct buffer *out, const struct lean_part_list *parts);

// For the code points of a name that needs no «».
bool lean_starts_identifier(uint32_t c);
bool lean_continues_identifier(uint32_t c);
bool lean_part_is_identifier(const struct lean_part *part);

// Whether the part is the string `text`, or starts with it.
static inline bool lean_part_starts_with(const struct lean_part *part, const char *text)
{
	size_t length = strlen(text);
	return !part->is_number && part->size >= length && memcmp(part->text, text, length) == 0;
}

static inline bool lean_part_is(const struct lean_part *part, const char *text)
{
	return part->size == strlen(text) && lean_part_starts_with(part, text);
}
